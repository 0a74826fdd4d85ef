"""Unicode normalisation takes quadratic time on a run of combining marks, so long runs go in parts."""

import re
import unicodedata

_LONGEST_RUN = 200  # no script stacks anywhere near this many


def split_runs(text: str) -> list[str]:
    if len(text) <= _LONGEST_RUN or text.isascii():
        return [text]
    marks = "".join(each for each in set(text) if unicodedata.combining(unicodedata.normalize("NFKD", each)[0]))
    return re.split(f"([{marks}]{{{_LONGEST_RUN}}})", text) if marks else [text]
