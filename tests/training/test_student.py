"""The student: pruned from a B0, taught by it, and run in its place on small pictures."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from stack_weights import flash_video, flash_weights, random_weights, scorer_of

from pitchspot import Spotter
from pitchspot.families.stack.network import ConvNorm, StackNet
from pitchspot.families.stack.training.distillation import DistillationTask, imitation_loss
from pitchspot.families.stack.training.pruning import prune
from pitchspot.inference.scorer import what_ran
from pitchspot.models.checkpoint import find_weights, load_model, read_checkpoint


def answers(teacher, seed):
    stacks = torch.randint(256, (5, 3, 16, 24), generator=torch.Generator().manual_seed(seed))
    stacks = stacks.repeat_interleave(8, 2).repeat_interleave(8, 3)
    batch = {"true": stacks, "draft": stacks, "picture": stacks[:1]}
    return DistillationTask(teacher, 1, 1, 0, None, None, None).answers(batch)


def test_pruning_loses_nothing_where_channels_repeat_others(tmp_path):
    teacher = load_model(random_weights(tmp_path / "b0.safetensors", reach_cells=1))
    narrow = StackNet(replace(teacher.config, architecture="student"))
    for name, layer in teacher.named_modules():
        if (
            isinstance(layer, ConvNorm)
            and layer.norm.num_features > narrow.get_submodule(name).norm.num_features
        ):
            for tensor in layer.state_dict().values():
                if tensor.ndim:  # eight different channels, of which seven are among the last
                    tensor[:-8] = tensor[-8]
    student = prune(teacher, (answers(teacher, seed) for seed in range(2))).eval()
    assert sum(p.numel() for p in student.parameters()) < sum(p.numel() for p in teacher.parameters()) / 2
    unseen = answers(teacher, 9)
    assert (
        imitation_loss(student, unseen)["features"] < 1e-3 < imitation_loss(narrow.eval(), unseen)["features"]
    )


def test_the_command_makes_a_student_that_goes_on_from_where_it_stopped(command, tmp_path):
    teacher = random_weights(tmp_path / "own.safetensors", classes=("header",))
    options = "train", "sim", "--model", "student", "--init", teacher, "--batch", 1, "--reuse", 1, "-o", "run"
    assert command(*options, "--steps", 1, "--workers", 0).returncode == 0
    first = read_checkpoint(tmp_path / "run" / "student.safetensors")
    assert first.config == replace(read_checkpoint(teacher).config, architecture="student")
    assert "from step 1" in command(*options, "--steps", 2, "--workers", 0).stderr
    second, shared = read_checkpoint(first.path).arrays, read_checkpoint(teacher).arrays
    np.testing.assert_array_equal(second["stem.conv.weight"], shared["stem.conv.weight"])
    assert (second["conv3d.conv.weight"] != first.arrays["conv3d.conv.weight"]).any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["labels.csv", "--model", "student"], "give `sim`"),
        (["sim", "--init", "student.safetensors"], "start from its teacher"),
        (["sim", "--model", "student", "--init", "whole.safetensors"], "trained at many scales"),
    ],
)
def test_what_cannot_be_trained_is_refused(command, tmp_path, arguments, cause):
    flash_weights(tmp_path / "student.safetensors", architecture="student")
    flash_weights(tmp_path / "whole.safetensors", multiscale=False)
    result = command("train", *arguments, "-o", "run")
    assert result.returncode == 2 and cause in result.stderr


def test_a_student_stands_in_only_for_its_own_folder_and_only_at_the_quick_efforts(tmp_path):
    for name in ("b0", "b1", "student"):
        flash_weights(tmp_path / "run" / f"{name}.safetensors", architecture=name)
    video = flash_video(tmp_path / "flash.mp4", [], 3)

    def ran(weights, effort):
        spotter = Spotter(weights, "cpu", effort=effort)
        spotter.scores(video)
        return [said.split()[0] for said in what_ran([scorer_of(spotter)]).split("; ")]

    run, own = (
        tmp_path / "run",
        shutil.copy(tmp_path / "run" / "b0.safetensors", tmp_path / "own.safetensors"),
    )
    assert (
        ran(run, "standard") == ran(run, "quick") == ran(run / "student.safetensors", "exact") == ["student"]
    )
    assert ran(run, "thorough") == ran(run, "exact") == ["b0", "b1"]
    assert ran([run, own], "standard") == ["own", "student"]


def test_a_student_does_not_add_to_its_pairs_share_of_a_blend(tmp_path):
    other = flash_weights(tmp_path / "other.safetensors", classes=Spotter().classes)
    spotter = Spotter(["shipped", other], "cpu")
    assert [member.weight for member in spotter.members[spotter.devices[0]]] == pytest.approx([2 / 3, 1 / 3])


def test_the_shipped_student_is_that_of_the_shipped_b0():
    """It fails if B0 is trained further and the student is not taught again."""
    teacher, _, student = map(load_model, find_weights())
    task = DistillationTask(teacher, 2, 1, 2**30, None, None, None)
    lessons = [task.answers(batch | {"draft": batch["true"]}) for batch in map(task.batch, range(3))]
    with torch.no_grad():
        assert np.mean([imitation_loss(student, lesson)["features"] for lesson in lessons]) < 1.5
