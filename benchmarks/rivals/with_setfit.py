"""SetFit with 20 pairs an example, as in its paper. On MiniLM, which is 7 times less work than its default."""

import tempfile
import time

from datasets import Dataset
from job import finish, given
from setfit import SetFitModel, Trainer, TrainingArguments

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

if __name__ == "__main__":
    train, test, _ = given()
    model, rows = SetFitModel.from_pretrained(MODEL), Dataset.from_pandas(train.rename(columns={"input": "text"}))
    with tempfile.TemporaryDirectory() as scratch:
        settings = TrainingArguments(scratch, batch_size=16, num_epochs=1, num_iterations=20, report_to="none")
        Trainer(model, settings, rows).train()
    finish(time.time(), model.predict(list(test["input"])), test, MODEL)
