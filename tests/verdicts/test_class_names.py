import numpy as np
import pytest

from cleanlab_cs.verdicts.off_topic.names import as_words, judge_names


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("golden-retriever|sea__lion|top/t-shirt", "golden retriever|sea lion|top t shirt"),
        ("AnnualCrop|TVRemote|iPhone|McIntosh", "Annual Crop|TV Remote|iPhone|McIntosh"),
        ("001.Black_footed_Albatross|101.White_Pelican", "Black footed Albatross|White Pelican"),
        ("n02085620-Chihuahua|07_pug|747 jet|3d printer", "Chihuahua|pug|747 jet|3d printer"),
        ("class_1_cat|class_2_dog", "cat|dog"),
        ("10_euro|20_euro", "10 euro|20 euro"),
        (
            "bird's nest|salt&pepper|Corn_(maize)|कुत्ता",
            "bird's nest|salt and pepper|Corn maize|कुत्ता",
        ),
    ],
)
def test_a_name_is_read_as_its_words(names, words):
    assert as_words(names.split("|")) == words.split("|")


def test_the_model_is_asked_about_the_words():
    class Topics:
        log_odds = np.zeros(2)

    def embed_texts(texts):
        raise LookupError(texts[0])

    with pytest.raises(LookupError, match=r"^a photo of golden retriever\.$"):
        judge_names(None, Topics, None, None, ["golden-retriever", "pug"], embed_texts, None)
