"""`report`: scores, and what else is known of them, as one HTML page. `page.report` is the way in."""
