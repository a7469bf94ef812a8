"""The parts that pages are made of. A widget knows nothing of the page that holds it."""
