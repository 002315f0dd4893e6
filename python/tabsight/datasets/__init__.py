"""Example data."""

from importlib import resources

import polars as pl

__all__ = ["load_nass_cds"]


def load_nass_cds() -> pl.DataFrame:
    """Load 26,217 front-seat occupants of US car crashes, 1997 to 2002; 4.5% of them died.

    The records are the US National Highway Traffic Safety Administration's, in the extract of
    Meyer and Finney (2005), as the R package DAAG ships it.

    | Column | Meaning |
    | --- | --- |
    | `dead` | The outcome |
    | `dvcat` | Class of estimated impact speed, in km/h |
    | `weight` | Sampling weight |
    | `airbag` | Whether the seat had an airbag |
    | `seatbelt` | Whether the occupant was belted |
    | `frontal` | 1 for a frontal impact |
    | `sex`, `ageOFocc` | The occupant's sex, and age in years |
    | `occRole` | Driver or passenger |
    | `yearacc`, `yearVeh` | Year of the crash, and model year of the car |
    | `abcat`, `deploy` | Whether an airbag opened: in three levels, and as 0 or 1 |
    | `injSeverity` | 0 (none) to 4 (killed), 5 unknown, 6 died before; nearly gives `dead` away |
    | `caseid` | An identifier |

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.datasets.load_nass_cds().shape
    (26217, 15)
    """
    return pl.read_parquet(resources.files(__name__).joinpath("nass_cds.parquet").read_bytes())
