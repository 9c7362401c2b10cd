// Each talker's colour, as an OKLCH hue. The style sheet sets its lightness for light and dark.

// The first few are the furthest apart. Numbers go with the colours everywhere, for those who cannot tell them apart.
const HUES = [255, 48, 165, 330, 95, 295, 210, 20, 135, 275, 70, 188, 355, 115, 232, 312];

export const hueOf = (index) => HUES[index % HUES.length];
