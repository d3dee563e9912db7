"""The invented shop's tests and commit subjects."""

TESTS = {
    "account": "shows the profile|changes the display name|changes the e-mail address|changes the password|adds an address|edits an address|removes an address|sets a default address|saves a card|removes a card|downloads personal data|closes the account",
    "admin": "lists the day's orders|refunds an order|refunds one line|edits a product|uploads a product photo|archives a product|imports a price list|exports orders as CSV|invites a colleague|limits a viewer's rights|shows the sales chart|schedules a promotion",
    "auth": "user login|rejects a wrong password|locks after five tries|logs out|remembers the device|resets the password|rejects an old reset link|signs up|rejects a taken e-mail address|asks for a one-time code|returns to the page asked for|expires an idle session",
    "basket": "adds an item|removes an item|changes the quantity|shows the total|keeps items after login|merges a guest basket|applies a coupon|rejects an expired coupon|warns of low stock|saves an item for later|shows the badge count|empties the basket|suggests related items",
    "catalogue": "lists a category|pages through a category|sorts by price|sorts by rating|filters by size|filters by colour|filters by brand|clears all filters|shows the sale badge|shows breadcrumbs|loads more on scroll|switches to the list layout|hides sold-out items",
    "checkout": "pays by card|pays by wallet|pays by gift card|pays by invoice|declines a bad card|passes 3-D Secure|checks out as a guest|validates the postcode|picks express delivery|picks a collection point|adds tax for the region|shows the receipt|keeps the form after an error|blocks a double submit",
    "i18n": "switches to German|switches to Japanese|shows prices in € with a comma|shows 日本語 product names|mirrors the layout for Arabic|formats dates for the locale|remembers the language|converts the currency",
    "orders": "lists past orders|opens an order|tracks a parcel|cancels before dispatch|starts a return|prints a return label|downloads the invoice|orders the same again|filters by year|shows a split delivery|rates the delivery|contacts support about an order",
    "product": "shows the gallery|zooms a photo|picks a size|picks a colour|shows the size guide|shows the delivery estimate|asks for a restock alert|shares a link|plays the video|shows recently viewed|compares two products|shows the price history",
    "reviews": "lists reviews|writes a review|attaches a photo|edits a review|marks a review helpful|reports a review|filters by stars|shows the average",
    "routes": "route[/]|route[/api]|route[/api/health]|route[/sitemap.xml]|route[/robots.txt]|shows the 404 page|redirects an old link|keeps the query on redirect|asks for cookie consent|passes the accessibility scan",
    "search": "finds by name|finds by article number|empty query|suggests as you type|corrects a typo|shows no-result tips|keeps recent searches|searches within a category|highlights the match|escapes special characters|ranks exact matches first|opens a result by keyboard",
    "wishlist": "adds a product|removes a product|moves a product to the basket|shares the list|renames the list|makes a second list|notes a price drop|reorders by dragging|asks a guest to log in|shows the count|prints the list|sorts by date added",
}  # fmt: skip

SLOW_SECONDS = {
    "imports a price list": 21,
    "exports orders as CSV": 14,
    "passes the accessibility scan": 17,
    "passes 3-D Secure": 11,
}

VERBS = ["Tidy", "Speed up", "Restyle", "Refactor", "Add metrics to", "Translate", "Simplify"]
PARTS = [
    "the basket drawer", "the order list", "the product gallery", "the footer", "the address form",
    "the review card", "the admin tables", "the wishlist page", "the size picker", "the receipt",
]  # fmt: skip
