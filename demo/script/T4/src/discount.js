export function discount(cents, percent) {
  if (!(percent >= 0 && percent <= 100)) throw new RangeError('A discount is from 0 to 100 percent.');
  return Math.round((cents * (100 - percent)) / 100);
}
