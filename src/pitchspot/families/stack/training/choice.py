"""Which of the stack family's recipes the options mean."""

from collections.abc import Mapping
from typing import Any

from pitchspot.errors import UsageError
from pitchspot.families.stack.config import STUDENT
from pitchspot.families.stack.training.recipes import StackRecipe
from pitchspot.families.stack.training.simulator_recipe import SimulatorRecipe
from pitchspot.families.stack.training.student_recipe import StudentRecipe
from pitchspot.families.stack.training.tuning import TuningRecipe
from pitchspot.families.stack.training.whole_frames import WholeFramesRecipe
from pitchspot.training.recipe import Recipe


class AnyStackRecipe(StackRecipe):
    @classmethod
    def choose(cls, simulated: bool, options: Mapping[str, Any]) -> type[Recipe]:
        if options.get("model") == STUDENT:
            if not simulated:
                raise UsageError("a student learns from its teacher: give `sim`, and the teacher as --init")
            return StudentRecipe
        if simulated:
            return SimulatorRecipe
        configs = cls(model=options.get("model"), init=options.get("init")).starting_configs
        on_crops = configs and all(config.multiscale for config in configs)
        return TuningRecipe if on_crops and not options.get("whole_frames") else WholeFramesRecipe
