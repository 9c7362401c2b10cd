// What a mouse, a wheel or a finger does on a lane.

// A finger that moves less than this has tapped.
const TAP_PIXELS = 6;
const WHEEL_LINE_PIXELS = 16;

/**
 * A mouse seeks as it presses and drags. A finger seeks by a tap and pans by a sideways swipe, so that a swipe up
 * still scrolls. While `picker()` gives {drag(from, to), tap(seconds)}, those take the place of seeking and swiping.
 */
export function withGestures(element, { player, viewport }, picker = () => null) {
  let press = null;
  const secondsPerPixel = () => viewport.span / element.clientWidth;
  function secondsOf({ clientX }) {
    const { left, width } = element.getBoundingClientRect();
    return viewport.secondsAt(Math.min(Math.max((clientX - left) / width, 0), 1));
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const isScrubbing = event.pointerType === "mouse" && !picker();
    press = { x: event.clientX, seconds: secondsOf(event), start: viewport.start, isScrubbing };
    element.setPointerCapture(event.pointerId);
    if (isScrubbing) player.seek(press.seconds);
  });
  element.addEventListener("pointermove", (event) => {
    if (!press) return;
    press.hasMoved ||= Math.abs(event.clientX - press.x) > TAP_PIXELS;
    if (press.isScrubbing) player.seek(secondsOf(event));
    else if (press.hasMoved && picker()) picker().drag(press.seconds, secondsOf(event));
    else if (press.hasMoved) viewport.moveTo(press.start - (event.clientX - press.x) * secondsPerPixel());
  });
  element.addEventListener("pointerup", () => {
    if (!press || press.isScrubbing || press.hasMoved) return;
    if (picker()) picker().tap(press.seconds);
    else player.seek(press.seconds);
  });
  element.addEventListener("lostpointercapture", () => (press = null));

  function pan(event) {
    const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (!viewport.isZoomed || !(event.shiftKey || Math.abs(across) > Math.abs(event.deltaY))) return;
    event.preventDefault();
    viewport.moveTo(viewport.start + across * (event.deltaMode ? WHEEL_LINE_PIXELS : 1) * secondsPerPixel());
  }
  element.addEventListener("wheel", pan, { passive: false });
  return element;
}
