"""The errors that a user can put right. Each message is one line naming the file and the cause."""


class PitchspotError(Exception):
    """Input that was refused. The command line prints it and exits 1."""


class UsageError(PitchspotError):
    """Options that are wrong in themselves or together. The command line exits 2."""


class VideoError(PitchspotError):
    """A video that cannot be read."""


class FormatError(PitchspotError):
    """A file of labels, predictions or scores that cannot be read."""


class WeightsError(PitchspotError):
    """Weights that cannot be loaded, or cannot run together."""
