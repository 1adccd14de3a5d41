import pytest

from summarizer import InputError
from summarizer.models.fusion.settings import PointerSettings
from summarizer.settings import build_settings

VALID = {"width": 8, "train_encoder": False, "loss": "kl", "later_target": 1, "partner_head": True}


def test_integer_is_accepted_for_a_float_setting():
    assert build_settings(PointerSettings, VALID) == PointerSettings(**VALID)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"widht": 8}, "no setting widht. The settings are width, "),
        ({"width": "8"}, "width cannot be '8'. Expected `int`"),
        ({"width": True}, "width cannot be True"),
        ({"width": 8.5}, "width cannot be 8.5"),
        ({"train_encoder": 1}, "train_encoder cannot be 1"),
        ({"loss": "l1"}, "loss cannot be 'l1'. Expected 'squared_error' or "),
        ({"width": 0}, "^The setting width must be above 0"),
        ({"width": 7}, "^The setting width must be even"),
    ],
)
def test_invalid_setting_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        build_settings(PointerSettings, VALID | changes)


def test_missing_setting_is_named():
    with pytest.raises(InputError, match="missing required field `loss`"):
        build_settings(PointerSettings, {key: VALID[key] for key in VALID.keys() - {"loss"}})
