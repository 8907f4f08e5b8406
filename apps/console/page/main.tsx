import { render } from 'preact';
import { followLinks } from './data/location.js';
import { App } from './shell/app.js';
import { restoreTheme } from './shell/sidebar.js';

restoreTheme();
followLinks();
render(<App />, document.body);
