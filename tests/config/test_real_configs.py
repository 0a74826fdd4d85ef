"""Other people's files. They are only ever read: nothing here may start or contact their servers."""

import json
import re

import pytest

from mcp_audit.sources import read_source
from support import DATA, needs_data
from tests.config.reading import by_name, machine_of

pytestmark = needs_data
INDEX = json.loads((DATA / "configs/index.json").read_text(encoding="utf-8")) if DATA.is_dir() else []
SAMPLES = pytest.mark.parametrize("sample", INDEX, ids=lambda sample: sample["file"].partition("/")[0])


@SAMPLES
def test_a_dry_run_lists_the_servers_of_the_index(box, sample):
    result = box.scan(DATA / "configs" / sample["file"], "--dry-run")
    listed = [(name, each["transport"], each["status"] != "disabled") for name, each in result.servers.items()]
    assert sorted(listed) == sorted((each["name"], each["transport"], each["enabled"]) for each in sample["servers"])
    assert result.audit["client"] == sample["client"].replace("gemini", "gemini-cli")
    assert "failed" not in {each["status"] for each in result.servers.values()}


@SAMPLES
def test_the_way_a_file_was_saved_changes_nothing(box, sample):
    def read(data):
        specs = by_name(read_source(box.write(sample["file"], data), machine_of(box)))
        return {name: (spec.server.status, spec.server.transport, spec.target) for name, spec in specs.items()}

    text = (DATA / "configs" / sample["file"]).read_text(encoding="utf-8-sig")
    shouted = re.sub(r'(\btype"?: *"?)([\w-]+)', lambda match: match[1] + match[2].upper(), text)
    clean = read(text)
    for saved in (text.encode("utf-16"), text.encode("utf-8-sig"), text.replace("\n", "\r\n"), shouted):
        assert read(saved) == clean
