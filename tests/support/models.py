"""Model files made without training, for tests of what carries, checks and stores them."""

from functools import cache

import numpy as np

from seamgrade.head import Head
from seamgrade.manifest import Manifest, Training, Validation
from seamgrade.model_file import pack_model
from seamgrade.vision.familiarity import learn_familiar
from seamgrade.vision.features import measure
from seamgrade.vision.observation import observe
from seamgrade.vision.settings import Pipeline
from seamgrade_trainer.onnx_export import export_onnx
from seamgrade_trainer.simulator import Seam, photograph

GRADES = np.arange(1.0, 6.0)


@cache
def seam_frames(seed=0, lamps=1):
    return tuple(photograph(Seam(3, seed=seed), lamp=lamp) for lamp in "ab"[:lamps])


@cache
def model_giving(grade, name="default", lamps=1, fit_for_use=True):
    """The bytes of a model that scores `seam_frames()` at `grade`, so that a result shows who graded it."""
    pipeline = Pipeline(lamps=lamps)
    views = [observe(*seam_frames(seed, lamps)).view for seed in range(4)]
    features = measure(views[0].straightened, pipeline).astype(float)
    weights = np.full(len(features), 0.01 / len(features))
    head = Head(GRADES, np.r_[weights, grade - features @ weights], GRADES, GRADES[1:] - 0.5)
    manifest = Manifest(
        name=name,
        grades=GRADES.tolist(),
        pass_grade=3,
        borderline=(2.4, 2.6),
        pipeline=pipeline,
        familiar=learn_familiar(np.array([view.traits for view in views])),
        training=Training(method="lsoc", pictures_per_grade=[8] * len(GRADES)),
        validation=Validation(
            exact=0.9,
            within_one=1,
            fit_for_use=fit_for_use,
            objections=[] if fit_for_use else ["It does no better than chance."],
        ),
    )
    return pack_model(manifest, head, export_onnx(pipeline, head))
