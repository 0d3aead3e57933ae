"""Tables as users really save them."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import customers

from headstart import UserError
from headstart.data.dataset import read_dataset
from headstart.data.inputs import read_inputs
from headstart.data.schema import Field
from headstart.data.sources import as_table


def read(data, label="label", task=None):
    return read_dataset(as_table(data), [label], None, None, task)


def read_text(tmp_path, text, name="data.csv", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read(tmp_path / name, **options)


def labels_of(dataset):
    (labels,) = dataset.labels
    return [labels.target.classes[at] for at in labels.matrix.argmax(1)]


def kinds(dataset):
    return {each.name: each.kind for each in dataset.inputs.fields}


def titled_sheet(frame, path):
    with pd.ExcelWriter(path) as writer:
        frame.to_excel(writer, index=False, startrow=2, startcol=1)
        writer.sheets["Sheet1"]["A1"] = "Customers, spring"


WAYS = {
    "semicolons.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "tabs.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "bom.CSV": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "utf16.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-16", sep="\t"),
    "windows.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="cp1252"),
    "index.csv": lambda frame, path: frame.to_csv(path),
    "quoted.csv": lambda frame, path: frame.to_csv(path, index=False, decimal=",", quoting=csv.QUOTE_ALL),
    "gaps.csv": lambda frame, path: path.write_text(
        frame.to_csv(index=False).replace("\n", "\n\n,,,\n"), encoding="utf-8"
    ),
    "title.csv": lambda frame, path: path.write_text(
        "Customers, spring\n\n" + frame.to_csv(index=False), encoding="utf-8"
    ),
    "units.csv": lambda frame, path: path.write_text(
        frame.to_csv(index=False).replace("\n", "\nyears,$,,\n", 1), encoding="utf-8"
    ),
    "capitals.csv": lambda frame, path: (
        frame.rename(columns=str.title).assign(Plan=frame["plan"].str.upper()).to_csv(path, index=False)
    ),
    "lines.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
    "sheet.xlsx": titled_sheet,
}


@pytest.mark.parametrize("name", WAYS)
def test_each_way_of_saving_reads_as_the_clean_table(tmp_path, name):
    frame = customers()
    WAYS[name](frame, tmp_path / name)
    dataset = read(tmp_path / name)
    assert dataset.inputs.frame.to_numpy().tolist() == frame.drop(columns="label").to_numpy().tolist()
    assert labels_of(dataset) == list(frame["label"])


words = st.text(st.sampled_from(list("abcé日 ,;|\t\"'\n\\=")), min_size=1, max_size=12).map(lambda text: f"x{text}y")


@given(
    st.lists(words, min_size=3, max_size=20), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_any_text_survives_csv(tmp_path, texts, separator, encoding):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(
        [("text", "label"), *((text, "ab"[at % 2]) for at, text in enumerate(texts))]
    )
    (tmp_path / "data.csv").write_bytes(file.getvalue().encode(encoding))
    assert list(read(tmp_path / "data.csv").inputs.frame["text"]) == texts


def test_tabs_are_read_with_or_without_quoting(tmp_path):
    filler = "text\tlabel\n" + "plain\ta\n" * 80
    for cell, text in [('"Hi" she said', '"Hi" she said'), ('"two\nlines ""quoted"""', 'two\nlines "quoted"')]:
        assert read_text(tmp_path, f"{filler}{cell}\tb\n", "data.tsv").inputs.frame["text"].iloc[-1] == text


def test_one_column_whose_cells_mostly_hold_commas_stays_whole(tmp_path):
    cells = ["hello, you", "yes, no, maybe", "well, then", "fine", "so, so"]
    (tmp_path / "new.csv").write_text("\n".join(["text", *cells]))
    assert list(as_table(tmp_path / "new.csv").frame["text"]) == cells


def test_one_column_may_hold_the_separator(tmp_path):
    (tmp_path / "new.csv").write_text('text\nhello, you\nfine\n"quoted, too"\nyes; no\nlast\n')
    assert list(as_table(tmp_path / "new.csv").frame["text"]) == [
        "hello, you",
        "fine",
        "quoted, too",
        "yes; no",
        "last",
    ]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "7", "n/a"], [1234.5, 7, np.nan]),
        (["1.234,5", "2.000", "-0,5"], [1234.5, 2000, -0.5]),
        (["1 234,5", "€ 3", "(2)"], [1234.5, 3, -2]),
        (["1,234,567", "1,234", "12%"], [1234567, 1234, 12]),
        (["１２．５", "inf", "−1"], [12.5, np.nan, -1]),
        (["2024-01-31", "3 Feb 2024", "March 1, 2024"], [19753, 19756, 19783]),
        (["31/01/2024", "03/02/2024", "1/3/24"], [19753, 19756, 19783]),
        (["01/31/2024", "02/03/2024", "3/1/2024 12:00"], [19753, 19756, 19783.5]),
    ],
)
def test_spellings_of_numbers_and_dates(cells, values):
    np.testing.assert_allclose(read(pd.DataFrame({"x": cells, "label": list("aba")})).inputs.frame["x"], values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,label\n"1,234",a\n"2,500",b\n', "'1,234' could be 1234 or 1.234"),
        ("x,label\n01/02/2024,a\n03/04/2024,b\n", "day or the month first"),
        ("text,label\nhello,a\nhello, you,b\nbye,a\n", "line 3: 3 cells under a header of 2"),
        ('text,label\nfine,a\n"open,b\nnext,a\n', "quotation mark"),
        ("x,X,label\n1,2,a\n", "two columns are named 'x'"),
        ("text,lable\nhello,a\n", "no column 'label'. Did you mean 'lable'"),
        ("text,label\n", "no rows"),
        ("", "no rows"),
        ("text,label\nhello,\n", "No row has a value"),
        ("text,label\n" + "x" * 2_000_001 + ",a\n", "limit"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_text(tmp_path, text)


def test_a_closing_total_is_no_row_and_an_unnamed_index_is_no_column(tmp_path):
    assert len(read_text(tmp_path, "x,label\n1,2.5\n3,4.5\nTotal,7\n")) == 2
    (tmp_path / "new.csv").write_text(",text\n0,first\n1,second\n")
    assert as_table(tmp_path / "new.csv").frame.to_dict("list") == {"text": ["first", "second"]}


def test_a_list_without_a_header_does_not_lose_its_first_row(tmp_path):
    (tmp_path / "new.csv").write_text("my parcel has not come\nanother\n")
    with pytest.raises(UserError, match="is not a header"):
        read_inputs(as_table(tmp_path / "new.csv"), [Field("text", "text")])


def test_labels_come_back_as_typed(tmp_path):
    typed = ["NA", "None", "01", "1", "True", "請求"]
    assert labels_of(read_text(tmp_path, "text,label\n" + "".join(f"some text,{each}\n" for each in typed))) == typed


def test_labels_that_differ_in_case_spacing_or_unicode_form_are_one():
    dataset = read(
        pd.DataFrame({"text": list("abcde"), "label": ["Billing", "billing ", "Billing", "caf\u00e9", "cafe\u0301"]})
    )
    assert labels_of(dataset) == ["Billing"] * 3 + ["café"] * 2
    assert "'Billing' and 'billing ' are read as one class." in dataset.notes


def test_rows_without_a_label_are_counted_and_left_out():
    dataset = read(pd.DataFrame({"text": list("abcd"), "label": ["x", None, "y", " "]}))
    assert list(dataset.inputs.frame["text"]) == ["a", "c"]
    assert "2 rows have no label" in dataset.notes[0]


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ([3, 4, 5, 9] * 10, "class"),
        (list(range(30)) * 3, "class"),
        (list(range(100, 160)), "number"),
        ([0.5, 1.5] * 10, "number"),
        (["a;b", "a", "b", "b;c", "c"], "multilabel"),
        ([["a", "b"], ["a"], []], "multilabel"),
        (["Smith, J.", "Jones, K.", "Smith, J."], "class"),
    ],
)
def test_the_task_is_told_from_the_labels(labels, task):
    assert read(pd.DataFrame({"x": np.linspace(0, 1, len(labels)) ** 2, "label": labels})).labels[0].target.task == task


def test_whole_numbers_get_a_note_and_can_be_overridden():
    frame = pd.DataFrame({"x": np.arange(8.0) ** 2, "label": [3, 4] * 4})
    assert "read as classes. --task number" in read(frame).notes[0]
    assert read(frame, task="number").labels[0].target.task == "number"


def test_ids_and_copies_of_the_label_are_left_out():
    frame = customers()
    frame = frame.assign(
        row=range(len(frame)), code=[f"C-{at}x" for at in range(len(frame))], gone=frame["label"] == "leaves"
    )
    dataset = read(frame)
    assert kinds(dataset) == {"age": "number", "spend": "number", "plan": "category"}
    assert [note.split("'")[1] for note in dataset.notes] == ["row", "code", "gone"]


def test_a_table_may_mix_kinds_and_paths_start_at_it(tmp_path):
    rows = [
        {
            "photo": f"pics\\{at}.JPG",
            "clip": f"{at}.wav",
            "note": f"a note on {at}",
            "when": "2024-05-06",
            "label": "ab"[at % 2],
        }
        for at in range(12)
    ]
    dataset = read_text(tmp_path, "\n".join(map(json.dumps, rows)), "data.jsonl")
    assert kinds(dataset) == {"photo": "image", "clip": "sound", "note": "text", "when": "date"}
    assert dataset.inputs.frame["photo"][0] == tmp_path / "pics" / "0.JPG"


def test_too_many_classes_are_refused():
    with pytest.raises(UserError, match="limit is 2,000"):
        read(pd.DataFrame({"x": np.arange(2001.0), "label": [f"c{at}" for at in range(2001)]}))
