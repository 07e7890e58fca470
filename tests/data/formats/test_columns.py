"""Column files, as corpora and spreadsheets lay them out."""

import pytest
from writers import RECORDS, columns

ADA = [("Ada Byron", "PER"), ("Rome", "LOC")]
ROWS = [("Ada", "B-PER"), ("Byron", "I-PER"), ("saw", "O"), ("Rome", "B-LOC"), (",", "O")]


def table(row, above=""):
    return above + "".join(row.format(i=i, w=w, t=t) + "\n" for i, (w, t) in enumerate(ROWS, 1))


@pytest.mark.parametrize(
    "text",
    [
        table("{i}\t{w}\t{t}\tO", "#\thttp://example.invalid\t[2010]\t\n"),
        table("{i}\t{w}\t{t}\t_\t_", "# sent_id = 1\n# text = O Ada\n"),
        table("{w} NNP I-NP {t}", "-DOCSTART- -X- O O\n\n"),
        table("news/01 0 {i} {w} NN {t}"),
        table("{w}\t{t}", "token\tlabel\n"),
        table("{w};{t}", "Export of 3 May;\n;\nword;tag\n") + ";\n",
        table("{w},{t}"),
        table('"{w}","{t}"', "sep=,\n"),
        table('"{w}"\t"{t}"'),
        table("{w}; {t}"),
        table("{w}\t{t}").replace("Ada\t", "Ada\t\t"),
        table("{w} {t}\tO"),
        table("{t} {w}"),
        table("1.0\t{w}\t{t}"),
        table("{w} S {t}"),
        table("NNP\t{w}\t{t}"),
        table("{i} propn {w} {t}"),
        table("{w}\t{t}\tB-ORG", "token\tgold\tpredicted\n"),
        table("{w},B-ORG,{t}", "Word,y_pred,y_true\n"),
        table("{w}\t{t}").encode("utf-16"),
        table("{w}\t{t}", "# Vitamin B study\n").replace("saw", "# page = 2\nsaw"),
        table("{w}\t{t}").replace("Rome", "\ufeffRome"),
        table("{w}\t{t}").replace("-", "_"),
        table("{w}\t{t}").replace("Byron\tI-PER", "Byron\tI-PER\tO\tO"),
    ],
)
def test_the_columns_are_found(read, text):
    assert read(text)[0] == [ADA]
    assert [token.text for token in read.docs[0]] == [word for word, _ in ROWS]


def test_what_is_passed_over_is_reported(read):
    _, log = read(table("{w} NNP I-NP {t}", "A title\n# a remark\n"))
    assert "taken for a title (1). See corpus, line 1: 'A title'" in log
    assert "comment lines, which were skipped (1). See corpus, line 2" in log
    assert "(2). See corpus, column 2: 'NNP'; corpus, column 3: 'I-NP'" in log


def test_a_header_may_name_a_column_of_sentence_ids(read):
    text = "Sentence #,Word,Tag\nS 1,Ada,B-PER\n,left,O\nS 2,Bo,B-PER\nS 2,came,O\n"
    assert read(text)[0] == [[("Ada", "PER")], [("Bo", "PER")]]
    assert [len(doc) for doc in read.docs] == [2, 2]


def test_an_empty_row_does_not_cut_a_sentence_where_ids_part_them(read):
    text = "Sentence #,Word,Tag\n1,Ada,B-PER\n,,\n1,Byron,I-PER\n2,Bo,B-PER\n"
    assert read(text)[0] == [[("Ada Byron", "PER")], [("Bo", "PER")]]


@pytest.mark.parametrize("numbers", [("1", "1"), ("", "")])
def test_a_new_document_starts_a_sentence(read, numbers):
    rows = (f"{doc},{n},{w},{t}\n" for doc, n in zip("xy", numbers, strict=True) for w, t in ROWS)
    assert read("doc_id,sentence_id,word,tag\n" + "".join(rows))[0] == [ADA, ADA]
    assert [doc.user_data["promptner.document"][-1] for doc in read.docs] == ["x", "y"]


@pytest.mark.parametrize("case", [str, str.lower])
def test_a_file_without_empty_rows_is_cut_at_full_stops_outside_entities(read, case):
    words = case("Bo left . Yes ! Inc grew . Rain fell").split()
    tags = ["B-PER", "O", "O", "B-ORG", "I-ORG", "I-ORG", "O", "O", "O", "O"]
    mentions, _ = read("".join(f"{w},{t}\n" for w, t in zip(words, tags, strict=True)))
    assert mentions == [[(case("Bo"), "PER")], [(case("Yes ! Inc"), "ORG")], []]
    assert [len(doc) for doc in read.docs] == [3, 5, 2]


@pytest.mark.parametrize(
    ("row", "n_rows"), [("{w} -X- _ {t}", 5), ("{w} -X- _ {t}", 2), ("{w} {t}", 5), ("{w},{t}", 5)]
)
def test_a_label_may_have_several_words(read, row, n_rows):
    text = "".join(table(row).splitlines(keepends=True)[:n_rows])
    mentions, _ = read(text.replace("PER", "Buyer Name").replace("LOC", "Place of Sale"))
    assert mentions == [[("Ada Byron", "Buyer Name"), ("Rome", "Place of Sale")][: n_rows // 2]]


@pytest.mark.parametrize(("columns", "label"), [("1,2", "PER"), ("Word, second", "NAME")])
def test_the_flag_settles_rival_columns(read, columns, label):
    rows = (f"{w}\t{t}\t{t.replace('PER', 'NAME')}\n" for w, t in ROWS)
    text = "word\tfirst\tsecond\n" + "".join(rows)
    with pytest.raises(ValueError, match=r"corpus, columns 2 and 3: .* --columns 1,2"):
        read(text)
    assert read(text, columns=columns)[0] == [[("Ada Byron", label), ("Rome", "LOC")]]
    with pytest.raises(ValueError, match=r"names 'tag'. Give a number from 1 to 3, or one of 'wo"):
        read(text, columns="word,tag")


def test_a_first_column_of_unknown_codes_needs_the_flag(read):
    text = "".join(f"K{i % 5}\tword{i}\t{'O' if i else 'B-X'}\n" for i in range(100))
    with pytest.raises(ValueError, match=r"may be in column 2.*--columns 2,3"):
        read(text)
    assert read(text, columns="2,3")[0] == [[("word0", "X")]]


def test_tokens_may_look_like_comments_or_hold_spaces(read):
    read('#\tO\n#go\tO\n\n#tag\tB-X\nNew York\tB-GPE\n10\u00a0000\tO\n"\tO\n')
    assert [[token.text for token in doc] for doc in read.docs] == [
        ["#", "#go"],
        ["#tag", "New York", "10\u00a0000", '"'],
    ]


def test_a_spreadsheets_quoted_quote_is_one_quote(read):
    read('""""\tO\nAda\tB-PER\n""""\tO\n')
    assert read.docs[0].text == '" Ada " '


@pytest.mark.parametrize(
    "cell", ["I-PER|B-PER", "B-PER|I-PER", "I-PER+B-PER", "I-PER B-PER", "I-PER | B-PER|_"]
)
def test_a_label_nests_in_itself_within_one_cell(read, cell):
    mentions, _ = read(f"son\tB-PER\nof\tI-PER\nAda\t{cell}\nhimself\tI-PER\n")
    assert mentions == [[("son of Ada himself", "PER"), ("Ada", "PER")]]


def test_an_underscore_is_outside_even_in_the_first_rows(read):
    assert read("So\t_\nhe\t_\nthen\t_\nsaw\t_\nRome\tB-LOC\n") == ([[("Rome", "LOC")]], "")


def test_a_list_of_tags_beside_the_data_is_not_data(read):
    mentions, log = read({"a.txt": table("{w} {t}"), "tags.txt": "0\tO\n1\tB-PER\n2\tI-PER\n"})
    assert mentions == [ADA]
    assert "not in the columns format (1). See corpus/tags.txt" in log
    with pytest.raises(ValueError, match="every column holds tags or numbers"):
        read(table("{t}\tO"), format="columns")


def test_tags_without_labels_get_one(read):
    mentions, log = read("flu\tB\nvirus\tI\nspread\tO\n")
    assert mentions == [[("flu virus", "ENTITY")]]
    assert "named ENTITY (1)" in log


def test_an_entity_that_opens_with_i_is_noted_in_iob2_only(read):
    assert "without a B- tag" in read("Ada\tB-PER\n\nByron\tI-PER\nleft\tO\n")[1]
    assert read("Ada\tI-PER\nBo\tB-PER\nsaw\tO\nRome\tI-LOC\n")[1] == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("{w}\t{t}").replace("B-LOC", "LOC"), "line 4: 'LOC' is not a tag"),
        (table("{t}\t{w}").replace("B-LOC", "LOC"), "line 4: 'LOC' is not a tag"),
        (table("{w}\t{t}").replace("\tB-LOC", ""), "line 4: expected a token and its tags"),
        (table("{w} {t}").replace("Rome", "New York"), "line 4: 'York' is not a tag"),
        (table("{w} _ O {t}").replace("Rome", "New York"), "line 4: it has 5 cells where most"),
        (table("{w} -X- _ {t}").replace("Rome", "New York"), "line 4: it has 5 cells where most"),
        (table("{w} {t}").replace("B-LOC", "B-LOC Q220"), "line 4: 'Q220' is not a tag"),
        (table("{w}\t{t}").replace("B-PER", "BPER"), "line 1: 'BPER' is not a tag"),
        (table("{w} N I-NP {t}") * 3 + "Bo I-NP I-PER\n", "line 16: expected a token and its"),
        ("Ada is here\tB-PER,O,O\n", "line 1: a line holds several words"),
        (table("{w} {t}", "Part B\n"), "line 1: this tag has no label"),
        (columns(RECORDS).replace("\n", "\n\n"), "not clear where the sentences end"),
        ("a" + "\tO" * 500, "line 1: it has 501 columns, and the limit is 120"),
        ("a\t" + "|".join(["B-X"] * 101), "line 1: a word has over 100 tags"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_column_headed_gold_wins_and_two_sets_of_labels_need_a_choice(read):
    rows = "Ada\tB-PER\tB-PERSON\nleft\tO\tO\n\n" * 5
    assert read(f"token\tgold\tspacy\n{rows}")[0] == [[("Ada", "PER")]] * 5
    with pytest.raises(ValueError, match="--columns 1,2"):
        read(rows)


def test_a_first_column_of_unknown_parts_of_speech_needs_a_choice(read):
    with pytest.raises(ValueError, match="--columns 2,3"):
        read("ART Der O\nNN Mann O\nVVFIN verließ O\nNE Köln B-LOC\n$. . O\n")


def test_a_column_of_ids_may_have_its_documents_own_name(read):
    assert len(read("note_id,sentence_id,word,tag\n1,1,Ada,B-PER\n2,1,Tom,B-PER\n")[0]) == 2
