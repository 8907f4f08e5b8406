// The system's choice of light or dark holds until the user makes their own.

const KEY = 'lakegate.theme';
const { dataset } = document.documentElement;

export function restoreTheme(): void {
  const chosen = localStorage.getItem(KEY);
  if (chosen) dataset.theme = chosen;
}

export function switchTheme(): void {
  const current = dataset.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
  dataset.theme = current === 'dark' ? 'light' : 'dark';
  localStorage.setItem(KEY, dataset.theme);
}
