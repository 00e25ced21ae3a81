"""What a person does and sees in a browser."""

from playwright.sync_api import expect


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
