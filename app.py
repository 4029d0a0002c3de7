"""Dashboard entry point. `streamlit run` imports it for the ASGI app, then runs it as the first page."""

import streamlit as st

if __name__ == "__main__":
    from pages.ui.table_page import render_table_page

    render_table_page()
else:
    from pages.server.auth import require_valid_secrets
    from pages.server.frames import create_frames_route
    from pages.server.process import lifespan

    require_valid_secrets()
    # Streamlit discovers the ASGI app from this assignment in the entry script.
    app = st.App("app.py", routes=[create_frames_route()], lifespan=lifespan)
