"""What the simulation sees in the contracts of datasets/ponzi. The starter learned them, so no verdict is tested."""

from functools import cache
from pathlib import Path

import pytest

from fourtell_ponzi.contract import Contract
from fourtell_ponzi.profile import profile_of
from harness.ponzi.solidity import BUILDS, compile_sources

FOLDER = Path(__file__).parents[2] / "datasets/ponzi"
SEEN = {
    "CappedDaily": {"investors_gain": 1, "payout_accrues": 1, "referral_levels": 3},
    "EggMiner": {"investors_gain": 1, "payout_recurs": 1},
    "ThreePlaces": {"investors_gain": 1, "takes_one_price": 1},
    "CreditedLine": {"investors_gain": 1, "referral_levels": 6},
    "PeriodRewards": {"investors_gain": 0, "principal_is_returned": 1, "reward_in_other_asset": 1},
    "ReferralFarm": {"investors_gain": 0, "principal_is_returned": 1, "reward_is_minted": 1},
    "SameAssetEmission": {"investors_gain": 0, "reward_is_funded": 1},
    "ReserveStaking": {"investors_gain": 0, "principal_is_returned": 1},
    "ToppedUpStaking": {"return_is_modest": 1, "principal_is_returned": 1},
}


@cache
def built(money):
    names = ("schemes/daily_returns", "schemes/miners", "schemes/matrices", "honest/staking")
    sources = {name: (FOLDER / f"{name}.sol").read_text() for name in names}
    sources |= {
        "money.sol": (FOLDER / f"money/{money}.sol").read_text(),
        "common.sol": (FOLDER / "money/common.sol").read_text(),
    }
    return compile_sources(sources, BUILDS["plain"])


@pytest.mark.usefixtures("contracts")
@pytest.mark.parametrize("money", ["coin", "token", "safe_token"])
@pytest.mark.parametrize("name", SEEN)
def test_tokens_are_followed_as_the_coin_is(name, money):
    behaviour = profile_of(Contract.given(built(money)[name].runtime)).behaviour
    assert {feature: behaviour.features[feature] for feature in SEEN[name]} == SEEN[name]
    assert behaviour.terms.asset == ("coin" if money == "coin" else "token")
