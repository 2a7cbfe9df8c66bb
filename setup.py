"""Put weights/ and kernel/submit.py in the wheel, inside the package. The rest is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

OUTSIDE = ("weights/**/*.safetensors", "weights/**/*.json", "weights/*.md", "kernel/submit.py")


class BuildWithWeights(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # the package then reads them from the checkout
            return
        for pattern in OUTSIDE:
            for source in Path().glob(pattern):
                target = Path(self.build_lib, "pitchspot", source)
                self.mkpath(str(target.parent))
                self.copy_file(str(source), str(target))


setup(cmdclass={"build_py": BuildWithWeights})
