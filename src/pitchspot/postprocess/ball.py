"""The ball's track, through the places of the contacts."""

import numpy as np
import pandas as pd

from pitchspot.possession.ball import ball_track
from pitchspot.possession.maps import any_contact, reads_play
from pitchspot.postprocess.peaks import find_peaks
from pitchspot.postprocess.places import with_ball_places
from pitchspot.scores import Scores

LEAST_CONTACT = 0.2
CONTACT_RADIUS_S = 0.28


def find_ball(scores: Scores) -> pd.DataFrame:
    """video_id, time, x, y, score, pitch_x and pitch_y, with NaN where they are not known."""
    crop, scores = scores.crop, scores.in_crop()
    contacts = find_contacts(scores) if reads_play(scores.auxiliary) else np.empty(0)
    return crop.table_outward(with_ball_places(ball_track(scores, contacts), scores, contacts))


def find_contacts(scores: Scores) -> np.ndarray:
    """The times at which anybody plays the ball."""
    curve = any_contact(scores)[:, :1]
    touches = Scores(
        "", ("contact",), scores.rate, curve, state=scores.state, start=scores.start, cut=scores.cut
    )
    return find_peaks(touches, LEAST_CONTACT, CONTACT_RADIUS_S).times
