"""R's reference values, and the tables that R computed them on, under R's names."""

import json
import re

import numpy as np
import pandas as pd

from tests.analysis.building import space


def cases(shared_data, name):
    return json.loads((shared_data / "reference" / f"{name}.json").read_text())["cases"]


def frames(shared_data):
    def read(name, **options):
        return pd.read_csv(shared_data / "tables" / name, **options)

    bank, penguins = read("bank400.csv", sep=";"), read("penguins.csv").iloc[:, :7]
    flower = read("flower.csv").astype(dict.fromkeys(["V1", "V2", "V3", "V4"], str))
    for name in ("V5", "V6"):
        flower[name] = pd.Categorical(flower[name], ordered=True)
    holed = flower.copy()
    for row, name in [(2, "V7"), (5, "V4"), (7, "V5"), (9, "V3"), (11, "V1"), (11, "V8")]:
        holed[name] = holed[name].mask(holed.index == row - 1)
    schooling = pd.Categorical(
        bank["education"].replace("unknown", None), ["primary", "secondary", "tertiary"], True
    )
    return {
        "arrests": read("USArrests.csv", index_col=0).reset_index(drop=True),
        "states": read("ClusterData.csv").iloc[:, 2:27],
        "rusp": read("ruspini.csv"),
        "rings": read("two_rings.csv")[["x", "y"]],
        "bank400": bank,
        "bank400_num": bank[["age", "balance", "duration", "campaign", "pdays"]],
        "bank400_ord": bank.assign(education=schooling),
        "bank4521": read("bank.csv", sep=";"),
        "flow": flower,
        "flow_na": holed,
        "peng": penguins,
        "peng_z": penguins.iloc[:, 2:6].dropna().reset_index(drop=True),
        "whole_logz": np.log(read("wholesale_customers.csv").iloc[:, 2:]),
        "mall": read("Mall_Customers.csv").iloc[:, 3:],
        "blobs": read("three_blobs_1415.csv"),
    }


def space_of(call, tables):
    """The space that an R call works in: its table, scaling, distance, types and weights."""
    names = "|".join(sorted(tables, key=len, reverse=True))
    name, suffix = re.search(rf"\b({names})(_z|_raw)?\b", call).groups()
    frame = tables[name]
    scaled = suffix == "_z" or name.endswith("z") or f"scale({name})" in call
    columns = {column: {} for column in frame}
    if asymmetric := re.search(r"asymm=(?:c\()?([\d,]+?)\)", call):
        for position in asymmetric[1].split(","):
            columns[f"V{position}"] |= {"type": "asymmetric", "present": "1"}
    if weights := re.search(r"weights=c\((.*?)\)", call):
        for column, weight in zip(list(frame), map(float, weights[1].split(",")), strict=True):
            columns[column]["weight"] = weight
            frame = frame if weight else frame.drop(columns=column)
    distance = next((d for d in ("gower", "manhattan") if d in call), "euclidean")
    scale = {"scale": "zscore" if scaled else "none"}
    return space(frame, columns=columns, distance=distance, prepare=scale)
