"""Downloads, from a stand-in for the hub on loopback."""

import hashlib
import json
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from embedding import run_python

from attr_eval.errors import NotMeasurable
from attr_eval.models.catalog import BUILTIN_MODELS
from attr_eval.models.model import is_present, locate

COMMIT = "c" * 40
FILES = {
    "config.json": b'{"text_config": {}}',
    "preprocessor_config.json": b'{"size": 8}',
    "tokenizer_config.json": b"{}",
    "tokenizer.json": b'{"model": {}}',
    "added_tokens.json": b'{"bumpy": 9}',
    "pytorch_model.bin": b"weights",
    "flax_model.msgpack": b"not needed",
}
REFS = {
    group: [{"name": name, "ref": name, "targetCommit": COMMIT} for name in names]
    for group, names in {"branches": ["main", "step10"], "tags": ["step9"], "converts": []}.items()
}
LOCATE = """
import json, sys
from attr_eval.errors import NotMeasurable
from attr_eval.models.catalog import choose_models
from attr_eval.models.model import is_present, locate, reads_text
models = choose_models(["mine=hf:org/name", "gone=hf:org/gone"], [])
answers = []
for spec in map(models.get, {names!r}):
    try:
        answers.append([is_present(spec), reads_text(spec), locate(spec).key])
    except NotMeasurable as error:
        answers.append(str(error))
assert "torch" not in sys.modules
print(json.dumps(answers))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers["User-Agent"]))
        is_known = self.path.startswith("/org/name/resolve/")
        content = FILES.get(self.path.rpartition("/")[2]) if is_known else None
        if self.path.endswith("/refs"):
            content = json.dumps(REFS).encode()
        self.send_response(404 if content is None else 200)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound" if is_known else "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content or b""

    def do_GET(self):
        if self.path.endswith(self.server.failing):
            self.send_error(410)
        else:
            self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.failing = [], ()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def located(names, port, home, code=LOCATE, **variables):
    unset = ["HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_HUB_DISABLE_TELEMETRY", "HF_TOKEN"]
    endpoint = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "NO_PROXY": "127.0.0.1"}
    variables = dict.fromkeys(unset) | endpoint | {"HF_HOME": home} | variables
    return json.loads(run_python(code.format(names=names), **variables))


def test_needed_files_are_fetched_once_without_torch_or_telemetry(hub, tmp_path):
    [[was_present, reads, key]] = located(["mine"], hub.server_port, tmp_path)
    assert (was_present, reads) == (False, True)
    fetched = [path.rpartition("/")[2] for verb, path, _ in hub.requests if verb == "GET"]
    assert sorted(fetched) == sorted(FILES.keys() - {"flax_model.msgpack"})
    assert not any("torch" in agent for _, _, agent in hub.requests)
    hub.requests.clear()
    assert located(["mine"], hub.server_port, tmp_path) == [[True, True, key]]
    assert hub.requests == []


def test_a_download_that_lacks_an_optional_file_is_not_taken_for_whole(hub, tmp_path):
    [[_, _, whole]] = located(["mine"], hub.server_port, tmp_path / "whole")
    hub.failing = "added_tokens.json"
    assert "answered 410" in located(["mine"], hub.server_port, tmp_path)[0]
    assert "only partly" in located(["mine"], hub.server_port, tmp_path, HF_HUB_OFFLINE=1)[0]
    hub.failing = ()
    assert located(["mine"], hub.server_port, tmp_path) == [[False, True, whole]]
    assert located(["mine"], hub.server_port, tmp_path, HF_HUB_OFFLINE=1) == [[True, True, whole]]

    # As an interrupted `hf download` leaves it.
    [file] = tmp_path.glob("hub/*/snapshots/*/added_tokens.json")
    file.unlink()
    (listings := file.parents[2] / "trees").mkdir(exist_ok=True)
    (listings / f"{COMMIT}.json").write_text(json.dumps({"files": dict.fromkeys(FILES)}))
    assert "only partly" in located(["mine"], hub.server_port, tmp_path, HF_HUB_OFFLINE=1)[0]


def test_a_sweep_matches_branches_and_tags(hub, tmp_path):
    code = """
import json
from attr_eval.models.catalog import checkpoints_of
from attr_eval.models.model import locate
_, checkpoints = checkpoints_of("hf:org/name@step*")
print(json.dumps([locate(checkpoint()).spec.source for checkpoint in checkpoints.values()]))
"""
    for offline in (None, 1):
        sources = located([], hub.server_port, tmp_path, code, HF_HUB_OFFLINE=offline)
        assert sources == ["org/name@step9", "org/name@step10"]
    assert any("/resolve/step9/" in path for _, path, _ in hub.requests)


def test_a_refused_download_says_how_to_supply_the_weights(hub, tmp_path):
    paper, own = located(["cvcl", "gone"], hub.server_port, tmp_path)
    assert "answered 404" in paper
    assert "cvcl_s_dino_resnext50_embedding.ckpt" in paper
    assert "--weights cvcl=PATH" in paper
    assert "hf:FOLDER" in own


def test_offline_asks_nothing(hub, tmp_path):
    answers = located(["clip", "siglip"], hub.server_port, tmp_path, HF_HUB_OFFLINE=1)
    assert all("HF_HUB_OFFLINE is set" in answer for answer in answers)
    assert hub.requests == []


def test_a_silent_hub_is_asked_once_for_all_models(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        answers = located(["cvcl", "clip", "resnext"], port, tmp_path, HF_HUB_ETAG_TIMEOUT=1)
        assert all("cannot be reached" in answer for answer in answers)
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_weights_at_a_url_are_downloaded_once(hub, empty_cache, monkeypatch):
    url = f"http://127.0.0.1:{hub.server_port}/org/name/resolve/main/pytorch_model.bin"
    spec = replace(BUILTIN_MODELS["dino_imagenet"], url=url)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(NotMeasurable, match="--weights dino_imagenet=PATH"):
        locate(spec)
    assert not is_present(spec)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    assert locate(spec).key == locate(spec).key
    assert is_present(spec)
    assert len(hub.requests) == 1
