"""What is asked of every page."""

# What lies beyond the window, unless the reader can scroll to it.
_MISFITS = """() => {
  const scrolls = (own) =>
    own && (/auto|scroll/.test(getComputedStyle(own).overflowX) || scrolls(own.parentElement));
  const width = document.documentElement.clientWidth;
  const beyond = [...document.body.querySelectorAll("*")].filter((own) => {
    const box = own.getBoundingClientRect();
    return (box.right > width + 1 || box.left < -1) && own.checkVisibility() && !scrolls(own.parentElement);
  });
  return beyond.slice(0, 5).map((own) => own.outerHTML.slice(0, 120));
}"""
_CLIPPED = """() => [...document.body.querySelectorAll("*")]
  .filter((own) => /auto|scroll/.test(getComputedStyle(own).overflow))
  .filter((own) => own.scrollHeight > own.clientHeight + 2 || own.scrollWidth > own.clientWidth + 2)
  .map((own) => own.outerHTML.slice(0, 120))"""
# Tries another option of each list, and names those that changed nothing.
_IDLE_CHOOSERS = """() => {
  const state = (card) => card.innerHTML + [...card.querySelectorAll("canvas")].map((own) => own.toDataURL());
  const idle = [];
  for (const list of document.querySelectorAll("select:not(#rate)")) {
    const card = list.closest(".card");
    const before = state(card);
    if (list.length < 2) continue;
    const choose = (index) => {
      list.selectedIndex = index;
      for (const kind of ["input", "change"]) list.dispatchEvent(new Event(kind, { bubbles: true }));
    };
    const first = list.selectedIndex;
    choose(first ? 0 : list.length - 1);
    if (state(card) === before) idle.push(list.outerHTML.slice(0, 120));
    choose(first);
  }
  return idle;
}"""


def check_none(page, script):
    found = page.evaluate(script)
    assert not found, found


def check_fit(page):
    check_none(page, _MISFITS)


def check_layout(page):
    """On a phone, on a wide screen and on paper."""
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        check_fit(page)
        for own in page.locator("h1, #why").all():
            box = own.bounding_box()
            assert box["y"] + box["height"] < 800
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    check_fit(page)
    check_none(page, _CLIPPED)
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 800})


def check_controls(page):
    """Each list changes what is shown, and the replay plays."""
    check_none(page, _IDLE_CHOOSERS)
    if page.locator("#play").count():
        clock = page.locator("#clock, #moment")
        before = clock.inner_text()
        page.locator("#play").dispatch_event("click")
        clock.filter(has_not_text=before).wait_for()
