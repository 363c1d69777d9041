"""The review page, report.html and the page of changes, on a dataset with tags."""

import tagged
from browsing import applied, choose, click, fates, press, serving, tells, tile
from playwright.sync_api import expect
from tagged import BLUE, FORGOTTEN, GREEN, RARE, RED, STRAY

import cleanlab_cs
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession


def changes(run, auto=False):
    log = applied(run, auto).changes
    return {(r.path[7:-4], r.action, r.old_label + r.new_label) for r in log.itertuples()}


def ask(page, question):
    click(page, "#question")
    choose(page, question)


def test_a_page_asks_about_one_tag_and_applies_what_its_tiles_say(page, tag_run):
    with serving(tag_run) as site:
        site.visit(page, "tags")
        expect(page.locator("#to-tags")).to_have_text("Tags90")
        expect(page.locator("#to-labels")).to_have_count(0)
        ask(page, f"Remove {RED}")
        asked = [str(n) for n, tag in STRAY.items() if tag == RED]
        assert fates(page) == dict.fromkeys(asked, f"Remove {RED}")
        tile(page, "/60.png").click()
        press(page, "k")
        assert fates(page)["60"] == f"Keep {RED}"
        assert not changes(tag_run)  # a mark is no answer
        press(page, "a")
        tells(page, "9 relabelled, 1 kept")
        assert changes(tag_run) == {(name, "remove", RED) for name in asked[1:]}
        assert ("60", "remove", RED) not in changes(tag_run, auto=True)
        expect(page.locator("#to-tags")).to_have_text("Tags80")
        assert len(fates(page)) == 20  # It has gone on to another tag.

        press(page, "u")
        assert not changes(tag_run)
        assert fates(page)["60"] == f"Keep {RED}"


def test_an_answer_reaches_copies_and_can_be_taken_back_alone(page, tag_run):
    with serving(tag_run) as site:
        site.visit(page, "tags")
        ask(page, f"Add {RED}")
        (name,) = {"0", "copy0"} & fates(page).keys()
        assert fates(page)[name] == f"Add {RED}, and relabel 1 copy"
        tile(page, f"/{name}.png").click()
        press(page, "t")
        choose(page, f"Add {RARE}")
        assert fates(page)[name].startswith(f"Add {RARE}, add {RED}")
        press(page, "a")
        both = {(each, "add", tag) for each in ("0", "copy0") for tag in (RED, RARE)}
        assert both < changes(tag_run)

        site.visit(page, f"history&search={RARE}")
        page.locator(".answers p", has_text=f"has {RARE}").get_by_text("Take back").click()
        tells(page, "takes back 1 answer")
        assert both & changes(tag_run) == {(each, "add", RED) for each in ("0", "copy0")}


def test_an_automatic_change_is_stopped_by_keeping_the_image(page, tag_run):
    with serving(tag_run) as site:
        site.visit(page, "automatic")
        name, fate = next(iter(fates(page).items()))
        tag = (FORGOTTEN | STRAY)[int(name.removeprefix("copy"))]
        assert fate in (f"Automatic: tagged {tag}", f"Automatic: untagged {tag}")
        press(page, "k", "a")
    assert name not in {each for each, action, _ in changes(tag_run, True) if action != "drop"}


def test_a_tab_that_shows_an_old_state_cannot_answer(tag_run):
    client = create_app(ReviewSession(tag_run), None).test_client()
    place = f"screen=tags&has=0&tag={tag_run.tag_names.index(GREEN)}"
    item = client.get(f"/api/sheet?{place}").json["items"][0]
    body = [{"row": item["row"], "shown": item["shown"], **item["answers"][0]}]
    assert client.post(f"/api/decide?{place}&tab=a", json=body).status_code == 200
    assert client.post(f"/api/decide?{place}&tab=b", json=body).status_code == 412
    for route, wrong in (
        ("decide", {"action": "has-tag", "label": 4}),
        ("mark", {"action": "keep"}),
    ):
        sent = client.post(f"/api/{route}?screen=tags&tag=4", json=[{"row": 5, **wrong}])
        assert sent.status_code == 400


def test_the_flags_run_out_and_unflagged_tags_are_kept(tag_run):
    client = create_app(ReviewSession(tag_run), None).test_client()

    def confirm(place):
        sheet = client.get("/api/sheet", query_string=place).json
        body = [{"row": item["row"], **a} for item in sheet["items"] for a in item["answers"]]
        assert not body or client.post("/api/decide", query_string=sheet["place"], json=body).json
        return sheet

    assert [len(confirm({"screen": "tags"})["items"]) for _ in range(7)] == [20] * 3 + [10] * 3 + [
        0
    ]
    assert confirm({"screen": "tags"})["more"] > 0
    beyond = confirm({"screen": "tags", "more": 1})
    assert {item["will"]["kind"] for item in beyond["items"]} == {"keep"}
    cleanlab_cs.apply(run=tag_run, out=tag_run.folder.parent / "out.csv")
    result = tagged.tags_in(tag_run.folder.parent / "out.csv")
    assert all(result[str(n)] == tagged.truth(n) for n in range(tagged.SIZE))


def test_the_reports_show_tags_as_text(page, tag_run, tmp_path):
    page.goto((tag_run.folder / "report.html").as_uri())
    expect(page.locator("header")).to_contain_text("No network was trained")
    expect(page.locator("#forgotten figure")).to_have_count(61)
    expect(page.locator("#stray")).to_contain_text(f"remove {RED}")
    expect(page.locator("#rare")).to_contain_text(f"{RARE} (2)")
    expect(page.locator("#tags tr", has_text=BLUE).locator("td").nth(1)).to_have_text("20")
    cleanlab_cs.apply(
        run=tag_run, accept_above=tag_run.tags["error_probability"][45], out=tmp_path / "c.csv"
    )
    page.goto((tmp_path / "c.report.html").as_uri())
    expect(page.locator("#relabelled")).to_contain_text(f"added {RED}")
    expect(page.locator("#needs-review")).to_contain_text("with a doubtful tag")
