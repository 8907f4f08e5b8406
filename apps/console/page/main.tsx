import { render } from 'preact';
import { followLinks } from './data/location.js';
import { followScroll } from './data/scroll.js';
import { App } from './shell/app.js';
import { restoreTheme } from './shell/sidebar.js';

restoreTheme();
followLinks();
followScroll();
render(<App />, document.body);
