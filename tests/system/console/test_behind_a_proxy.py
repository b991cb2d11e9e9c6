from types import SimpleNamespace

from playwright.sync_api import expect

from tests.support.nginx import nginx_before


def test_the_console_and_the_reference_work_under_a_prefix(new_server, visit):
    with nginx_before(new_server(root_path="/ml", api_key="key")) as url:
        visitor = visit("", SimpleNamespace(url=url))
        visitor.field("Key").fill("key")
        visitor.page.keyboard.press("Enter")
        visitor.page.locator(".tile", has_text="iris").click()
        expect(visitor.page.get_by_role("img", name="Scatter")).to_be_visible()
        expect(visitor.command).to_contain_text(f"{url}/v1/")
        visitor.settle()
        reader = visit("docs#/service/get_health", SimpleNamespace(url=url))
        reader.press("Try it out")
        reader.press("Execute")
        expect(reader.page.locator(".live-responses-table")).to_contain_text('"ok"')
