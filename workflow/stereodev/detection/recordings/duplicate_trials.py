"""A check for duplicate trials, which would leak a held-out trial into its training set."""

from collections import Counter

import numpy as np

from stereodev.errors import InputError

MIN_DUPLICATED_ROWS = 5  # Counts distinct rows, so repeated all-zero trials alone are accepted.
MAX_CHECKED_ROWS = 20
# A duplicate is attributed to chance if another row differs in fewer than this many neurons.
MIN_DIFFERING_NEURONS = 8


def check_no_duplicates(name: str, responses: np.ndarray) -> None:
    """Raise `InputError` if `responses` has duplicate rows that are unlikely to arise by chance.

    `responses` has shape (trials, neurons).
    """
    keys = [hash(row.tobytes()) for row in responses]
    counts = Counter(keys)
    first_indices = dict(zip(keys[::-1], range(len(keys))[::-1], strict=True))
    candidate_indices = sorted(first_indices[key] for key, count in counts.items() if count > 1)
    duplicate_indices = []
    for index in candidate_indices[:MAX_CHECKED_ROWS]:
        distances = np.count_nonzero(responses != responses[index], axis=1)
        if not np.any((distances > 0) & (distances < MIN_DIFFERING_NEURONS)):
            duplicate_indices.append(index)
    if (
        len(duplicate_indices) >= MIN_DUPLICATED_ROWS
        and responses.shape[1] >= MIN_DIFFERING_NEURONS
    ):
        raise InputError(
            f"{name} must have a separate trial in each row, but {len(keys) - len(counts):,} rows "
            f"are duplicates, such as row {duplicate_indices[0]}. Remove them"
        )
