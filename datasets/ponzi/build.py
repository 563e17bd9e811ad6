"""Makes the two training files of the starter that are not public as they stand.

PYTHONPATH=. python datasets/ponzi/build.py DATA OUT

`OUT/written.parquet` is the contracts in this folder, compiled with the solc that .ci/ponzi-tools installs.
`OUT/modern_benign.parquet` is `DATA/modern_presumed_benign.parquet` without five contracts that are schemes.
"""

import re
import sys
from pathlib import Path

import polars as pl

from harness.ponzi.solidity import BUILDS, compile_sources

HERE = Path(__file__).parent

LABELS = {"schemes": 1, "honest": 0}
MISLABELLED = ["/053d394f", "/0532e53f", "/0083e44d", "/06cc792d", "/01617615"]
# The kind of money, the compiler's settings, and whether settings such as rates are in storage and not in the code.
VARIANTS = (
    ("coin", "plain", False),
    ("coin", "optimised", True),
    ("coin", "via-ir", False),
    ("token", "plain", True),
    ("token", "via-ir", False),
    ("safe_token", "optimised", False),
    ("safe_token", "via-ir", True),
)


def rows_of(money: str, build: str, in_storage: bool) -> list[dict[str, object]]:
    files = {f"{path.parent.name}/{path.name}": path.read_text() for kind in LABELS for path in HERE.glob(f"{kind}/*")}
    if in_storage:
        files = {name: re.sub(r"\bconstant ", "", source) for name, source in files.items()}
    if money != "coin":
        files = {name: re.sub(r"(?<!receive\(\) )external payable", "external", each) for name, each in files.items()}
    shared = {"money.sol": HERE / f"money/{money}.sol", "common.sol": HERE / "money/common.sol"}
    contracts = compile_sources(files | {name: path.read_text() for name, path in shared.items()}, BUILDS[build])
    return [
        {
            "name": name,
            "variant": f"{money}, {build}" + ", settings in storage" * in_storage,
            "family": f"written/{name}",
            "synthetic": True,
            "label": LABELS[contract.file.split("/")[0]],
            "bytecode": f"0x{contract.runtime.hex()}",
        }
        for name, contract in sorted(contracts.items())
        if contract.runtime
    ]


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    modern = pl.read_parquet(data / "modern_presumed_benign.parquet")
    modern.filter(~pl.col("id").str.contains_any(MISLABELLED)).write_parquet(out / "modern_benign.parquet")
    pl.DataFrame([row for variant in VARIANTS for row in rows_of(*variant)]).write_parquet(out / "written.parquet")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
