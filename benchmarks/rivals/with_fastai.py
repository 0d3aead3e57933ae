"""fastai's vision_learner and fine_tune, on timm's weights of ResNet-50."""

import time

from fastai.vision.all import ImageDataLoaders, Resize, aug_transforms, vision_learner
from job import finish, given

MODEL = "resnet50.a1_in1k"

if __name__ == "__main__":
    train, test, _ = given()
    loaders = ImageDataLoaders.from_df(train, "/", seed=0, bs=16, item_tfms=Resize(224), batch_tfms=aug_transforms())
    learner = vision_learner(loaders, MODEL)
    learner.fine_tune(4)
    fitted, (scores, _) = time.time(), learner.get_preds(dl=loaders.test_dl(test))
    finish(fitted, [loaders.vocab[at] for at in scores.argmax(1).tolist()], test, MODEL)
