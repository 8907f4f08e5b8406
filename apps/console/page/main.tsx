import { render } from 'preact';
import { App } from './shell/app.js';
import { followLinks } from './shell/location.js';
import { restoreTheme } from './shell/theme.js';

restoreTheme();
followLinks();
render(<App />, document.body);
