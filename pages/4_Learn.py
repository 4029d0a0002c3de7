"""Learn page: five lessons that run the real methods and derive their conclusions from the results."""

from pages.ui.learn import ground_truth, noise, students, textbook, why_search
from pages.ui.learn.lesson import render_lesson, render_next_button, select_lesson
from pages.ui.shell import initialize_page, render_heading

LESSONS = [why_search.LESSON, textbook.LESSON, students.LESSON, noise.LESSON, ground_truth.LESSON]

session = initialize_page("learn")
render_heading(
    "Learn", "Five short experiments in feature selection. Each runs the real methods, here and now."
)
lesson_number = select_lesson(LESSONS)
render_lesson(session, lesson_number, LESSONS[lesson_number - 1])
render_next_button(LESSONS, lesson_number)
