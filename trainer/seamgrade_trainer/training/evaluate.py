"""A finished model against graded pictures."""

from pathlib import Path

from seamgrade.data_set import Sample
from seamgrade.model import Model
from seamgrade.pictures import read_picture
from seamgrade_trainer.assessment import Assessment, Outcome
from seamgrade_trainer.training.fitness import doubtful_labels, objections
from seamgrade_trainer.training.measurements import with_progress
from seamgrade_trainer.training.seams import read_graded


def evaluate_model(model: Model, data: Path) -> Assessment:
    manifest = model.manifest
    samples, notes = read_graded(data)

    def judge(sample: Sample) -> Outcome:
        frames = sample.read() if manifest.pipeline.lamps == 2 else (read_picture(sample.image), None)
        return Outcome.of(sample, model.grade(*frames))

    outcomes = with_progress(judge, samples, "Grading")
    if unknown := sorted({outcome.label for outcome in outcomes} - set(manifest.grades)):
        notes.append(f"The model never gives these grades: {', '.join(f'{grade:g}' for grade in unknown)}.")
    return Assessment(
        name=manifest.name,
        model_id=model.id,
        data=data,
        grades=manifest.grades,
        pass_grade=manifest.pass_grade,
        outcomes=outcomes,
        cross_validated=False,
        objections=objections(outcomes, manifest.grades, manifest.pass_grade),
        notes=notes,
        doubtful=doubtful_labels(outcomes),
    )
