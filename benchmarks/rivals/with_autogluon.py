"""AutoGluon's MultiModalPredictor, with a limit of 300 s as ours has, on stand-ins for its default models."""

import tempfile
import time

from autogluon.multimodal import MultiModalPredictor
from job import finish, given

MODELS = {"image": ("timm_image", "resnet50.a1_in1k"), "text": ("hf_text", "FacebookAI/roberta-base")}

if __name__ == "__main__":
    train, test, kind = given()
    family, model = MODELS[kind]
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"model.names": [family], f"model.{family}.checkpoint_name": model}
        predictor = MultiModalPredictor("label", path=scratch).fit(train, time_limit=300, hyperparameters=settings)
        finish(time.time(), predictor.predict(test[["input"]]), test, model)
