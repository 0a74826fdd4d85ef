"""Reports as text, JSON, markdown and HTML. Renderers calculate nothing."""
