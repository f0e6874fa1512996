"""The one page. `app` serves it beside the model, and `export --format web` writes it with the model inside.

| In `static/` | Job |
|---|---|
| `page.js` | Joins the parts, and draws the exam |
| `exam.js` | Whose exam the page holds, and when it may show a number |
| `measures.js`, `photos.js`, `results.js` | The fields and units; the photos and outlines; the sheet |
| `visits.js`, `shapes.js`, `station.js` | An earlier visit; rows of a shape table; `app --collect` |
| `camera.js`, `guide.js` | The camera's screen; what to say, and when to take the photo |
| `on_server.js`, `in_browser.js` | The two places where the model may run. Each is the page's `engine.js` |
| `review.js` | The page of `review`, which draws photos in the same way |
| `worker.js`, `canvas.js`, `offline.js` | In a browser: LiteRT; from a file to a canvas; the service worker |
"""
