"""Regenerate the manual's screenshots in Chromium: python -m docs.take_pictures"""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.harness import BrowserUser, launch_browser, run_server

OUTPUT_DIRECTORY = Path(__file__).parent / "pictures"


def save_screenshot(user: BrowserUser, name: str) -> None:
    user.page.mouse.move(0, 0)
    expect(user.page.get_by_test_id("stSkeleton")).to_have_count(0)
    user.page.wait_for_timeout(1_500)
    user.page.screenshot(path=OUTPUT_DIRECTORY / f"{name}.png")


def main() -> None:
    with run_server() as server, launch_browser() as browser:
        user = BrowserUser(browser, server.url, viewport={"width": 1440, "height": 1170})
        user.open()
        user.click("Customer churn")
        user.expect_text("customer id")
        save_screenshot(user, "table")
        user.page.get_by_text("Open another table").click()
        user.click("Breast cancer")
        user.expect_text("diagnosis")
        user.click("Select features")
        user.expect_text("Downloads")
        save_screenshot(user, "verdict")
        for screen in ("Genetic algorithm", "Boruta"):
            user.navigate_to(screen)
            user.wait_for_frame_after(99)
            user.page.wait_for_timeout(1_000)
            save_screenshot(user, screen.split()[0].lower())


if __name__ == "__main__":
    main()
