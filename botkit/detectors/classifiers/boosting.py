"""CatBoost, stopped early on the validation part."""

from pathlib import Path

import catboost
import numpy as np

from botkit.detectors.classifiers import Classifier, Classify, Sample
from botkit.errors import BotkitError

_FILE = "classifier.cbm"
_SETTINGS = {"iterations": 600, "learning_rate": 0.1, "depth": 6, "border_count": 64, "early_stopping_rounds": 40}


def _fit(sample: Sample, weights: Path) -> None:
    fixed = {"loss_function": "Logloss", "random_seed": sample.seed, "thread_count": sample.jobs}
    model = catboost.CatBoost(_SETTINGS | dict(sample.settings) | fixed | {"allow_writing_files": False, "verbose": 0})
    model.fit(sample.train, sample.train_is_bot.astype(int), eval_set=(sample.val, sample.val_is_bot.astype(int)))
    # The metadata holds the time and a random id, which would give one model many fingerprints.
    metadata = model.get_metadata()
    for key in list(metadata.keys()):
        del metadata[key]
    try:
        model.save_model(str(weights / _FILE))
    except catboost.CatBoostError as error:
        raise BotkitError("cannot write the model. Free some space, or save it somewhere else") from error


def _load(weights: Path, jobs: int) -> Classify:
    try:
        model = catboost.CatBoost().load_model(str(weights / _FILE))
    except catboost.CatBoostError as error:
        raise ValueError(error) from error
    return lambda matrix: np.asarray(model.predict(matrix, prediction_type="RawFormulaVal", thread_count=jobs))


CATBOOST = Classifier(_fit, _load)
