"""Counting assignments that pass by a part at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace

import pandas as pd

from coterie.schemas.segments import Segment
from coterie.schemas.study import Study


@dataclass
class Counts:
    sizes: Counter[int] = field(default_factory=Counter)
    """By segment id, 0 included."""
    flags: Counter[str] = field(default_factory=Counter)

    def add(self, assignments: pd.DataFrame) -> pd.DataFrame:
        self.sizes.update(dict(assignments["segment"].value_counts()))
        for text, count in assignments["flags"].value_counts().items():
            if text and count:
                self.flags.update(dict.fromkeys(str(text).split("; "), count))
        return assignments


def recounted(study: Study, counts: Counts) -> Study:
    """A study of a sample, with the row counts, sizes and shares of the whole table."""
    result = study.result
    noise = counts.flags["noise"]
    unusable = counts.sizes[0] - noise
    used = counts.sizes.total() - unusable
    rows = {
        "read": counts.sizes.total(),
        "used": used,
        "left_out": {"blank features": unusable} if unusable else {},
        "noise": noise,
        "far": counts.flags["far"],
    }
    segments = [
        _resized(segment, counts.sizes[segment.id], result.rows.used, used)
        for segment in result.segments
    ]
    whole = {
        "rows": result.rows.model_copy(update=rows),
        "headline": result.headline.replace(f"{result.rows.used:,} rows", f"{used:,} rows"),
        "segments": segments,
    }
    sizes = study.profile["segment"].map(counts.sizes)
    profile = study.profile.assign(size=sizes, share=sizes / used)
    return replace(study, result=result.model_copy(update=whole), profile=profile)


def _resized(segment: Segment, size: int, sampled: int, used: int) -> Segment:
    def stated(part: int, whole: int) -> str:
        return f"{part:,} of {whole:,} rows ({part / whole:.0%})"

    narrative = segment.narrative.replace(stated(segment.size, sampled), stated(size, used))
    return segment.model_copy(update={"size": size, "share": size / used, "narrative": narrative})
