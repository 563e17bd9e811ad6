"""The simulated people. A party is a number: an investor's place in line, or one of the three that follow."""

from fourtell_ponzi.evm.accounts import made_up_address

INVESTORS = range(10)
# The outsider never invests. ELSEWHERE stands for every account that is nobody in the simulation.
OUTSIDER, OWNER, ELSEWHERE = range(len(INVESTORS), len(INVESTORS) + 3)
# Whom each investor names as referrer. The first brings in four, as a matrix needs, and the rest form a chain
# that shows how many levels a commission climbs.
REFERRERS = (OWNER, 0, 0, 0, 0, 4, 5, 6, 7, 8)
# An early investor who refers nobody, so that what they are paid is the return on their own deposit.
PLAIN_INVESTOR = 1

DEPLOYER = int("0a" * 20, 16)
ADDRESSES = (*(made_up_address(2**67 + party) for party in range(OWNER)), DEPLOYER)
CONTRACT = 0x1E95DCD1B6304BBEC052F7049020052BF1FE31D6


def uplines(investor: int) -> set[int]:
    """The investors above this one: their referrer, that one's referrer, and so on."""
    referrer = REFERRERS[investor]
    return set() if referrer == OWNER else {referrer} | uplines(referrer)


def name_of(party: int) -> str:
    return {OWNER: "owner", OUTSIDER: "outsider", ELSEWHERE: "elsewhere"}.get(party) or f"investor {party + 1}"
