"""The tuner's search, its keys and its file."""

import json
import os
import shutil
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import aclpy as acl
from aclpy import CLTuner, CLTunerMode
from aclpy.core.plan import Effort, Plan
from aclpy.ops.movement.depth_space import DepthToSpace, SpaceToDepth
from aclpy.runtime.compilation import sources
from aclpy.runtime.context import Context
from aclpy.runtime.engine import Engine
from aclpy.runtime.tuning import tuner as tuner_module
from aclpy.runtime.tuning.trial import Trial

INFO = acl.TensorInfo((1, 8, 6, 10), acl.DataType.F32)
VERSION_1 = """{
 "format": "aclpy-tuner",
 "version": 1,
 "entries": [
  {
   "device": "Some GPU",
   "driver": "1.0; OpenCL 1.2; OpenCL 1.2",
   "kernels": "0123456789abcdef",
   "work": "gpu x8 DepthToSpace(block=2, mode='DCR', output_quantization=None)",
   "plan": "general"
  }
 ]
}
"""


@dataclass(frozen=True)
class Offering(DepthToSpace):
    """Offers one kernel under several names. Plans whose name starts with "wrong" compute something else."""

    names: tuple[str, ...] = ("RAPID", "NORMAL", "EXHAUSTIVE")

    def plans(self, inputs, target):
        for name in self.names:
            operator = (SpaceToDepth if name.startswith("wrong") else DepthToSpace)(self.block)
            *_, general = operator.plans(inputs, target)
            launches = [replace(general.launches[0], defines={})] if name == "broken" else general.launches
            yield Plan(name, launches, Effort.__members__.get(name, Effort.RAPID))


def chosen(tuner, operator=None, info=INFO, plans="auto", context=None):
    engine = Engine(context or acl.CLScheduler.get().engine.context, plans, tuner)
    return engine.build(operator or Offering(2), [info]).plan.name


def test_a_tuner_on_the_scheduler_times_plans_at_configure(scheduler, tmp_path):
    tuner, function = CLTuner(mode=CLTunerMode.RAPID), acl.CLDepthToSpaceLayer()
    scheduler.default_init(tuner)
    function.configure(acl.CLTensor(INFO), acl.CLTensor(), 2)
    tuner.save_to_file(tmp_path / "tuned.json")
    (entry,) = json.loads((tmp_path / "tuned.json").read_text())["entries"]
    assert (entry["plan"], entry["device"]) == (function.plan_name, scheduler.device.name)


@pytest.mark.parametrize(("count", "mode"), list(enumerate(CLTunerMode, 1)))
def test_each_mode_times_more_plans_and_only_once(races, count, mode):
    tuner = CLTuner()
    tuner.set_tuner_mode(mode)
    assert chosen(tuner) == chosen(tuner) == mode.name
    assert races == [["RAPID", "NORMAL", "EXHAUSTIVE"][:count]]


@pytest.mark.parametrize(("name", "reason"), [("wrong", "output 0 is wrong"), ("broken", "does not build")])
def test_a_faulty_plan_is_rejected(races, name, reason):
    with pytest.warns(acl.AclWarning, match=f"plan {name} is rejected: .*{reason}"):
        assert chosen(CLTuner(), Offering(2, names=("right", name))) == "right"
    assert races == [["right"]]


def test_it_is_an_error_if_no_plan_is_right():
    with pytest.warns(acl.AclWarning), pytest.raises(acl.PlanError, match="no plan gives right results"):
        chosen(CLTuner(), Offering(2, names=("wrong", "wrong too")))


def test_a_saved_winner_serves_only_the_same_work_device_and_driver(races, tmp_path):
    tuner, reader = CLTuner(), CLTuner(tune_new_kernels=False)
    assert chosen(tuner) == "NORMAL"
    tuner.save_to_file(tmp_path / "tuned.json")
    reader.load_from_file(str(tmp_path / "tuned.json"))
    assert chosen(reader) == "NORMAL"

    assert chosen(reader, info=INFO.set_tensor_shape((2, 8, 6, 10))) == "RAPID"
    assert chosen(reader, Offering(1)) == "RAPID"
    assert chosen(reader, plans="general") == "RAPID"
    context = acl.CLScheduler.get().engine.context
    for change in ({"name": "another"}, {"driver": "another"}):
        assert chosen(reader, context=Context(replace(context.device, **change), context.queue)) == "RAPID"
    assert len(races) == 1


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Adds a comment to a file in a copy of the kernels, as the next process would see it."""
    folder = shutil.copytree(sources.kernel_folder(), tmp_path / "kernels")
    monkeypatch.setattr(sources, "kernel_folder", lambda: folder)

    def forget():
        sources._pieces.cache_clear()
        sources._with_headers.cache_clear()
        tuner_module._digests.cache_clear()

    def edit(file):
        (folder / file).write_text((folder / file).read_text("utf-8") + "// edited\n", "utf-8")
        forget()

    yield edit
    forget()


def looked_up(path):
    """The name of a file's winner, or None."""
    reader, engine = CLTuner(tune_new_kernels=False), acl.CLScheduler.get().engine
    reader.load_from_file(path)
    plan = reader.choose(engine.context, engine.target, Offering(2), [INFO])
    return plan and plan.name


@pytest.mark.parametrize("own", ["kernel", "header"])
def test_only_an_edit_of_its_own_sources_drops_a_winner(races, edit, tmp_path, own):
    tuner, path = CLTuner(), tmp_path / "tuned.json"
    chosen(tuner)
    tuner.save_to_file(path)
    (launch,) = next(Offering(2).plans([INFO], acl.CLScheduler.get().engine.target)).launches
    edit("conv/gpu/convolution_tiles.cl")
    assert looked_up(path) == "NORMAL"
    edit(launch.file if own == "kernel" else "common/prelude.h")
    assert looked_up(path) is None


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 0)])
def test_a_later_search_beats_an_earlier_winner_from_another_file(monkeypatch, tmp_path, order):
    monkeypatch.setattr(Trial, "race", lambda *_, **__: [2 - (index == fastest) for index in range(2)])
    monkeypatch.setattr(tuner_module, "_source_digest", lambda plan: plan.name)
    monkeypatch.setattr(tuner_module, "_digests", lambda: {name: name for name in Offering.names})
    path = tmp_path / "tuned.json"
    for fastest in order:
        tuner = CLTuner()
        chosen(tuner)
        tuner.save_to_file(path)
        assert looked_up(path) == Offering.names[fastest]
    assert len(json.loads(path.read_text())["entries"]) == 2


def test_a_stale_entry_does_not_hide_an_earlier_valid_one(races, tmp_path):
    tuner, path = CLTuner(), tmp_path / "tuned.json"
    chosen(tuner)
    tuner.save_to_file(path)
    content = json.loads(path.read_text())
    content["entries"].append({**content["entries"][0], "kernels": "another release's", "plan": "EXHAUSTIVE"})
    path.write_text(json.dumps(content))
    assert looked_up(path) == "NORMAL"


def test_a_released_tuners_file_opens_and_its_entries_outlive_a_search_for_the_same_work(races, tmp_path):
    """Commit 54664b4 wrote it, with one digest for all kernels."""
    path = shutil.copy(Path(__file__).with_name("released_tuner_file.json"), tmp_path / "tuned.json")
    released = json.loads(path.read_text())["entries"]
    context, tuner = acl.CLScheduler.get().engine.context, CLTuner(mode=CLTunerMode.RAPID)
    target = replace(context.device.target, family="cpu", compute_units=1)
    device = replace(context.device, name=released[0]["device"], driver=released[0]["driver"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tuner.load_from_file(path)
        tuner.choose(Context(device, context.queue), target, DepthToSpace(2), [INFO.set_tensor_shape((1, 8, 6, 12))])
        tuner.save_to_file(path)
    saved = json.loads(path.read_text())
    (new,) = [entry for entry in saved["entries"] if entry not in released]
    assert (saved["version"], len(saved["entries"]), new["work"]) == (1, len(released) + 1, released[0]["work"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_file_keeps_opening(tmp_path, encoding):
    (tmp_path / "old.json").write_text(VERSION_1, encoding)
    tuner = CLTuner()
    tuner.load_from_file(tmp_path / "old.json")
    tuner.save_to_file(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text())["entries"] == json.loads(VERSION_1)["entries"]


def test_saving_keeps_a_files_other_winners_its_mode_and_links_to_it(races, tmp_path):
    path, link, tuner = tmp_path / "tuned.json", tmp_path / "link.json", CLTuner()
    path.write_text(VERSION_1)
    path.chmod(0o640)
    link.symlink_to(path)
    chosen(tuner)
    tuner.save_to_file(link)
    assert {entry["plan"] for entry in json.loads(path.read_text())["entries"]} == {"general", "NORMAL"}
    assert path.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [link, path]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (VERSION_1[:100].encode(), "not JSON"),
        (b"\xff\x00\x80binary", "not JSON"),
        (b"pooling_layer_2;4;1;1\n", "not JSON"),
        (b"[]", "not an aclpy tuner file"),
        (b'{"version": 1, "entries": []}', "not an aclpy tuner file"),
        (VERSION_1.replace('"version": 1', '"version": 2').encode(), "has version 2"),
        (VERSION_1.replace('"general"', "3").encode(), "its entries must be"),
    ],
)
def test_a_damaged_foreign_or_newer_file_warns_and_stays(tmp_path, content, reason):
    path, tuner = tmp_path / "tuned.json", CLTuner(tune_new_kernels=False)
    path.write_bytes(content)
    with pytest.warns(acl.AclWarning, match=f"is not used: .*{reason}"):
        tuner.load_from_file(path)
    assert chosen(tuner) == "RAPID"
    with pytest.warns(acl.AclWarning, match=f"is not overwritten: .*{reason}"):
        tuner.save_to_file(path)
    assert path.read_bytes() == content


def test_a_failed_write_leaves_the_old_file_whole(races, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    path, tuner = tmp_path / "tuned.json", CLTuner()
    path.write_text(VERSION_1)
    chosen(tuner)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(acl.FileError, match="No space left"):
        tuner.save_to_file(path)
    assert path.read_text() == VERSION_1
    assert list(tmp_path.iterdir()) == [path]


def test_bad_paths_and_modes(tmp_path):
    with pytest.warns(acl.AclWarning, match="is not used"):
        CLTuner().load_from_file(tmp_path / "missing.json")
    with pytest.warns(acl.AclWarning, match="not a regular file"):
        CLTuner().save_to_file(tmp_path)
    with pytest.raises(acl.FileError, match="cannot be written"):
        CLTuner().save_to_file(tmp_path / "missing" / "tuned.json")
    with pytest.raises(acl.ArgumentError, match="path is None"):
        CLTuner().load_from_file(None)
    with pytest.raises(acl.ArgumentError, match="mode is 'RAPID'"):
        CLTuner(mode="RAPID")


def test_a_literal_version_1_entry_still_selects_its_plan(tmp_path, monkeypatch):
    (tmp_path / "old.json").write_text(
        """{"format": "aclpy-tuner", "version": 1, "entries": [{
        "device": "Some GPU", "driver": "1.0", "kernels": "0123456789abcdef", "plan": "NORMAL",
        "work": "general x8 Old() [((1, 8, 6, 10), DataType.F32, DataLayout.NCHW)]"}]}"""
    )
    monkeypatch.setattr(Offering, "__repr__", lambda self: "Old()")
    monkeypatch.setattr(tuner_module, "_digests", lambda: {"some.cl": "0123456789abcdef"})
    context, tuner = acl.CLScheduler.get().engine.context, CLTuner(tune_new_kernels=False)
    target = replace(context.device.target, compute_units=8)
    other = Context(replace(context.device, name="Some GPU", driver="1.0", target=target), context.queue)
    tuner.load_from_file(tmp_path / "old.json")
    assert chosen(tuner, plans="general", context=other) == "NORMAL"


def test_work_without_a_winner_lists_no_plans(races, monkeypatch):
    tuner, engine = CLTuner(), acl.CLScheduler.get().engine
    chosen(tuner)
    tuner.set_tune_new_kernels(False)
    monkeypatch.setattr(Offering, "plans", lambda *_: pytest.fail("the plans were listed"))
    assert tuner.choose(engine.context, engine.target, Offering(1), [INFO]) is None


@pytest.mark.parametrize(("seconds", "winner"), [([1.01, 1.0], "RAPID"), ([1.1, 1.0], "NORMAL")])
def test_the_best_guess_stays_unless_it_clearly_loses(monkeypatch, seconds, winner):
    monkeypatch.setattr(Trial, "race", lambda *_, **__: seconds)
    assert chosen(CLTuner()) == winner


@dataclass(frozen=True)
class Techniques(Offering):
    names: tuple[str, ...] = tuple(f"{technique}:{effort}" for technique in "abc" for effort in Effort.__members__)

    def plans(self, inputs, target):
        return (replace(plan, effort=Effort[plan.name[2:]]) for plan in super().plans(inputs, target))


@pytest.mark.parametrize(("guess", "winner"), [(2.5, "b:EXHAUSTIVE"), (1.1, "b:NORMAL")])
def test_a_normal_search_goes_deeper_only_where_its_races_point(monkeypatch, guess, winner):
    seconds = {"a:RAPID": guess, "a:NORMAL": guess, "b:RAPID": 1.1, "b:NORMAL": 1, "b:EXHAUSTIVE": 0.5, "c:RAPID": 4}
    monkeypatch.setattr(Trial, "race", lambda self, runners, rounds: [seconds[each.plan.name] for each in runners])
    assert chosen(CLTuner(), Techniques(2)) == winner
