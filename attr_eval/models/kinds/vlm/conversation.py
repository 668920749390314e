"""The probability of each answer to each question about an image, which is read only once."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import cache
from itertools import batched, pairwise, takewhile
from typing import Any, NamedTuple

import torch
from PIL.Image import Image

from attr_eval.models.encoder import Exchange

type Inputs = dict[str, torch.Tensor]
type Tokens = tuple[int, ...]

# The settings by which processors cut an image into many tiles, each as costly as the whole.
TILING = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")
ANY_QUESTION = "What?"
BATCH = 16  # Each continuation holds a copy of the prefix's keys and values.


class Reply(NamedTuple):
    tokens: Tokens  # Of the whole exchange, with the image's placeholder not yet expanded.
    start: int  # Where the answer begins.


class Conversation:
    def __init__(self, model: Any, processor: Any) -> None:
        self.model = model
        self._processor = processor
        self._untiled = {name: False for name in TILING if hasattr(processor.image_processor, name)}
        self._tokens = cache(self._tokenize)

    def inputs(self, image: Image, question: str = ANY_QUESTION, answer: str = "") -> Inputs:
        inputs = self._template(
            image,
            question,
            answer,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=self._untiled,
        )
        return {name: value for name, value in inputs.items() if torch.is_tensor(value)}

    def log_probabilities(
        self, inputs: Inputs, features: Any, exchanges: Sequence[Exchange]
    ) -> torch.Tensor:
        """One pass reads the image, and another all that follows it in any of the exchanges."""
        replies = [[self._reply(q, spelled) for spelled in _spellings(a)] for q, a in exchanges]
        every = [reply for spellings in replies for reply in spellings]
        opening = self._tokens(ANY_QUESTION, "")
        shared = _common_length(opening, *(tokens[: start - 1] for tokens, start in every))
        prefix = self._read_prefix(inputs, features, opening[shared:])

        # An answer's last token need not be read, so answers of one token need just the question.
        contexts = sorted({tokens[shared:-1] for tokens, _ in every})
        longest = [a for a, b in pairwise([*contexts, ()]) if b[: len(a)] != a]
        first = min(start for _, start in every) - 1
        found: dict[Reply, torch.Tensor] = {}
        for batch in batched(longest, BATCH, strict=False):
            predictions = self._read_on(prefix, batch, first - shared)
            rows = {it[:end]: row for row, it in enumerate(batch) for end in range(len(it) + 1)}
            for tokens, start in every:
                if (row := rows.get(tokens[shared:-1])) is not None:
                    own = predictions[row, start - 1 - first :]
                    found[Reply(tokens, start)] = _total(own, tokens[start:])
        return torch.stack([_either(found[it] for it in {*spellings}) for spellings in replies])

    def plain_log_probability(self, image: Image, exchange: Exchange) -> float:
        """The same number with nothing shared: a whole forward pass for each spelling."""
        totals = {}
        for spelled in _spellings(exchange.answer):
            tokens, start = self._reply(exchange.question, spelled)
            inputs = self._on_device(self.inputs(image, exchange.question, spelled))
            logits = self.model(**inputs, logits_to_keep=len(tokens) - start + 1).logits
            totals[tokens] = _total(logits[0].float().log_softmax(-1), tokens[start:])
        return float(_either(totals.values()))

    def _read_prefix(self, inputs: Inputs, features: Any, rest: Tokens) -> Any:
        """The keys and values of all tokens but `rest`, which end the input."""
        ids = inputs["input_ids"]
        end = ids.shape[1] - len(rest)
        if tuple(ids[0, end:].tolist()) != rest:
            raise ValueError("its chat template does not put the image before the question")
        prefix = {
            name: value[:, :end] if value.shape == ids.shape else value
            for name, value in inputs.items()
            if name != "pixel_values"
        }
        return self.model(
            **self._on_device(prefix),
            mm_encoder_outputs={"image": features},
            use_cache=True,
            logits_to_keep=1,
        ).cache

    def _read_on(self, prefix: Any, batch: Sequence[Tokens], first: int) -> torch.Tensor:
        """The next token's log-probabilities: (continuations, places from `first`, vocabulary)."""
        width, device = max(map(len, batch)), self.model.device
        # No token sees a later one, so the padding needs no mask.
        ids = torch.tensor([it + it[-1:] * (width - len(it)) for it in batch], device=device)
        copies = deepcopy(prefix)
        copies.reorder_cache(torch.zeros(len(batch), dtype=torch.long, device=device))
        output = self.model(
            input_ids=ids, cache=copies, use_cache=True, logits_to_keep=width - first
        )
        predictions: torch.Tensor = output.logits.float().log_softmax(-1)
        return predictions

    def _reply(self, question: str, answer: str) -> Reply:
        tokens = self._tokens(question, answer)
        return Reply(tokens, _common_length(tokens[:-1], self._tokens(question, "")))

    def _tokenize(self, question: str, answer: str) -> Tokens:
        text = self._template(None, question, answer)
        return tuple(self._processor.tokenizer(text, add_special_tokens=False)["input_ids"])

    def _template(self, image: Image | None, question: str, answer: str, **settings: Any) -> Any:
        """The model's own template says what comes before an answer, such as a space."""
        asked = [{"type": "image", "image": image}, {"type": "text", "text": question}]
        messages = [{"role": "user", "content": asked}]
        if answer:
            messages.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
        return self._processor.apply_chat_template(
            messages,
            add_generation_prompt=not answer,
            continue_final_message=bool(answer),
            **settings,
        )

    def _on_device(self, inputs: Inputs) -> Inputs:
        return {name: value.to(self.model.device) for name, value in inputs.items()}


def _spellings(answer: str) -> list[str]:
    return sorted({answer, answer[:1].upper() + answer[1:]})


def _common_length(*sequences: Tokens) -> int:
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda column: len({*column}) == 1, columns)))


def _total(predictions: torch.Tensor, tokens: Tokens) -> torch.Tensor:
    return predictions[list(range(len(tokens))), list(tokens)].sum()


def _either(log_probabilities: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.stack(list(log_probabilities)).logsumexp(0)
