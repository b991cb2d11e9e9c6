"""Messages name the controls on the screen, and fields take what a Chinese keyboard types."""

import pytest
from playwright.sync_api import expect

RAGGED = b"name,size\nfig,1\nplum,2\npear,3\nkiwi,4,5\n"


@pytest.mark.parametrize(
    ("locale", "label", "named"),
    [("en-GB", "Each line is", "“Each line is: a basket”"), ("zh-CN", "每一行是", "“每一行是：一个购物篮”")],
)
def test_a_refusal_names_the_control_and_leads_to_it(visit, locale, label, named):
    visitor = visit("", locale=locale)
    visitor.drop("ragged.csv", RAGGED)
    visitor.expect_fault(label, named)
    expect(visitor.page.locator("main")).not_to_contain_text("layout=")
    visitor.press(named)
    expect(visitor.field(label)).to_be_focused()


def test_options_of_other_pages_get_their_labels_and_a_users_text_stays(visit):
    said = {
        "It's 'layout=baskets', so set header=false.": "It's 'layout=baskets', so set “First row is a header: no”.",
        "Set header_line=3, or `group_by`.": "Set “Header line: 3”, or “Keep together the rows of one”.",
        "Lower `max_length`, the limit max_rules.": "Lower max_length, the limit max_rules.",
        "Use /v1/regressors, not /v1/datasets.": "Use “Task: Regressor”, not /v1/datasets.",
    }
    visitor = visit("#/agents")
    visitor.settle()
    show = """async (texts) => {
        const { message } = await import("./console/lib/message.js");
        return texts.map((text) => document.body.appendChild(message(text)).textContent);
    }"""
    assert visitor.page.evaluate(show, list(said)) == list(said.values())


def test_full_width_text_is_read_as_json_and_quoted_text_is_kept(visit):
    typed = {
        "１２": "12",
        "－０。５": "-0.5",
        "１．０": "1.0",
        "【６４，３２、８】": "[64,32,8]",
        "｛“是（高）”：３｝": '{"是（高）":3}',
        '["１，２"]': '["１，２"]',
        "甲，乙": '"甲，乙"',
        "2²": '"2²"',
    }
    read = """async (texts) => {
        const { fromText, stringify } = await import("./console/lib/json.js");
        return texts.map((text) => stringify(fromText(text)));
    }"""
    assert visit("").page.evaluate(read, list(typed)) == list(typed.values())


def test_a_phone_gets_pictures_with_text_that_can_be_read(visit):
    visitor = visit("#/data/iris", width=390, height=720)
    images = visitor.page.locator("figure img")
    expect(images).to_have_count(3)
    for image in images.all():
        drawn, shown, room = image.evaluate(
            "image => image.decode().then(() => [image.naturalWidth, image.width, image.parentElement.clientWidth])"
        )
        assert 0.8 * drawn <= shown <= room
