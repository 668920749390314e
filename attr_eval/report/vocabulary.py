"""Which of the benchmark's words a vocabulary has, and how common they are."""

from dataclasses import dataclass

from attr_eval.core.run import VocabularyRecord, Word
from attr_eval.report.markup import wrapped


@dataclass(frozen=True)
class WordGroup:
    kind: str
    known: list[Word]  # The commonest first.
    missing: list[str]

    @property
    def heading(self) -> str:
        total = len(self.known) + len(self.missing)
        return f"{self.kind.capitalize()} words: {len(self.known)} of {total} known"


def word_groups(record: VocabularyRecord) -> list[WordGroup]:
    groups = []
    for kind in dict.fromkeys(word.kind for word in record.words):
        words = [word for word in record.words if word.kind == kind]
        words.sort(key=lambda word: word.rank or 0)
        missing = [word.word for word in words if word.rank is None]
        groups.append(WordGroup(kind, [word for word in words if word.rank is not None], missing))
    return groups


def vocabulary_text(record: VocabularyRecord) -> str:
    lines = wrapped(
        f"{record.source}: {record.size:,} words. Each number is a word's place by frequency: "
        "the lower, the commoner."
    )
    for group in word_groups(record):
        lines += ["", group.heading]
        known = ", ".join(f"{word.word} ({word.rank:,})" for word in group.known)
        lines += wrapped(known, "  ", "  ")
        if group.missing:
            lines += wrapped(f"Missing: {', '.join(group.missing)}", "  ")
    return "\n".join(lines)
