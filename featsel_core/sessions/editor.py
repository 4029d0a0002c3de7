"""The dataset that one tab is editing, from the uploaded bytes to the plan."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.errors import InputError
from featsel_core.sessions.messages import format_page_error
from featsel_core.sessions.upload import Upload
from featsel_core.table import Finding, Plan, Table, propose_plan, set_finding, suggest_target
from featsel_core.table.audit.configuration import (
    Configuration,
    Setting,
    carry_configuration,
    get_column_keys,
    store_setting,
)
from featsel_core.table.audit.replay import EditedPlan
from featsel_core.table.join import TransposeRequiredError, join_tables
from featsel_core.table.plan.records import find_column


def _get_origin(table: Table) -> tuple[str, str | None, bool]:
    """Return what identifies the grid that column positions refer to."""
    return table.digest, table.options.sheet, table.options.transpose


class DatasetEditor:
    """Hold a table, its plan and the user's settings. A failed operation keeps the previous state.

    `dataset` is None while `table` has no usable target. Settings that do not apply are kept, and
    `edit_errors` gives the reasons. No attribute is mutated in place, so a shallow copy is independent.
    """

    def __init__(self) -> None:
        self.upload: Upload | None = None
        self._last_read: Upload | None = None
        self.table: Table | None = None
        self.dataset: PlannedTable | None = None
        self._edited: EditedPlan | None = None
        self.configuration: Configuration = ()
        self._sheet_configurations: dict[object, Configuration] = {}
        self.edit_errors: tuple[str, ...] = ()
        self._dismissed: frozenset[object] = frozenset()
        self.needs_transpose = False

    @property
    def open_questions(self) -> list[Finding]:
        """The audit's questions that the user has neither applied nor dismissed."""
        questions = self.dataset.plan.questions if self.dataset else []
        return [finding for finding in questions if self._get_question_key(finding) not in self._dismissed]

    @property
    def has_user_table(self) -> bool:
        return self.table is not None and not (self.dataset and self.dataset.example)

    @property
    def carried_settings(self) -> list[str]:
        """Descriptions of the settings that were made for another file or sheet and apply to this one."""
        carried = [setting for setting in self.configuration if setting.is_carried]
        if not (carried and self.dataset):
            return []
        keys = get_column_keys(self.dataset.table, self.dataset.plan)
        names = {key: name for name, key in keys.items()}
        return [
            setting.format_description(names)
            for setting in carried
            if setting.is_in_scope(keys, self.dataset.plan) and all(key in names for key in setting.columns)
        ]

    def reset_carried_settings(self) -> None:
        """Discard the carried settings, and keep those that were made for this table."""
        if self.table:
            self._rebuild_plan(self.table, tuple(item for item in self.configuration if not item.is_carried))

    def load_dataset(self, dataset: PlannedTable) -> None:
        """Reset the editor to `dataset`, an example or a generated table."""
        vars(self).update(vars(DatasetEditor()))
        self.table, self.dataset = dataset.table, dataset
        self._edited = EditedPlan.from_configuration(dataset.table, dataset.plan)

    def read_upload(self, upload: Upload) -> None:
        """Parse and audit `upload`, and reapply the user's settings where they are valid."""
        self.upload, table = upload.read()
        if table is None:
            return
        self.upload, table = self._join_second_file(self.upload, table)
        self._switch_configuration(table)
        self._last_read, self.table, self.dataset = self.upload, table, None
        self._rebuild_plan(table, self.configuration)

    def _switch_configuration(self, table: Table) -> None:
        """Restore the settings of `table`'s sheet, or else carry the present ones if it is related."""
        if self.table is None or _get_origin(self.table) == _get_origin(table):
            return
        stored = self._sheet_configurations | {_get_origin(self.table): self.configuration}
        self._sheet_configurations = stored if self.table.digest == table.digest else {}
        self.configuration = self._sheet_configurations.get(_get_origin(table)) or carry_configuration(
            self.configuration, get_column_keys(self.table), get_column_keys(table)
        )

    def _join_second_file(self, upload: Upload, table: Table) -> tuple[Upload, Table]:
        """Join `upload.second` to `table`. On failure, keep `table` and set the second file's `error`."""
        self.needs_transpose = False
        second, second_table = upload.second.read() if upload.second else (None, None)
        if second and second_table:
            try:
                table = join_tables(table, second_table, upload.on)
            except InputError as error:
                second = replace(second, error=format_page_error(error))
                self.needs_transpose = isinstance(error, TransposeRequiredError)
        return replace(upload, second=second), table

    def set_second_file(self, second: Upload | None) -> None:
        if self.upload:
            self.read_upload(replace(self.upload, second=second, on=(None, None)))

    def apply_read_options(self, finding: Finding) -> None:
        """Read the file again with the options that `finding` proposes."""
        if upload := self._last_read:
            self.read_upload(replace(upload, options=upload.options.amended(finding.reread)))

    def discard_failed_upload(self) -> None:
        """Restore the last upload that was read successfully, with its options."""
        self.upload = self._last_read

    def set_target(self, name: str) -> None:
        """Set the target to `name` and repeat the audit, whose findings depend on the target."""
        if self.table:
            keys = get_column_keys(self.table)
            target = Setting(None, (keys[find_column(name, keys)],))
            self._rebuild_plan(self.table, store_setting(self.configuration, target))

    def apply_edit(self, change: Callable[..., Plan], *arguments: Any) -> None:
        """Apply `change`, a `set_` function such as `set_role`. The first edit also stores the target."""
        if self.dataset and (edited := self._edited):
            if all(setting.change for setting in edited.configuration):
                target = Setting(None, (get_column_keys(edited.table)[edited.plan.target],))
                edited = replace(edited, configuration=store_setting(edited.configuration, target))
            self._set_plan(edited.apply((change, *arguments)))

    def dismiss_question(self, finding: Finding) -> None:
        """Leave `finding` as it is. For an uncertain finding, that is an answer, which the plan records."""
        if finding.needs_review:
            self.apply_edit(set_finding, finding.key, finding.applied)
            return
        self._dismissed |= {self._get_question_key(finding)}

    def _get_question_key(self, finding: Finding) -> object:
        assert self.dataset
        return _get_origin(self.dataset.table), self.dataset.plan.target, finding.key

    def _rebuild_plan(self, table: Table, configuration: Configuration) -> None:
        targets = {setting.columns[0] for setting in configuration if setting.change is None}
        target = next((name for name, key in get_column_keys(table).items() if key in targets), None)
        proposal = propose_plan(table, target or suggest_target(table))
        self._set_plan(EditedPlan.from_configuration(table, proposal, configuration))

    def _set_plan(self, edited: EditedPlan) -> None:
        self.dataset = PlannedTable.from_edited_plan(edited, self.dataset.example if self.dataset else None)
        self._edited, self.configuration, self.edit_errors = edited, edited.configuration, edited.errors

    def get_memory_usage(self) -> dict[int, int]:
        usage = self.dataset.get_memory_usage() if self.dataset else {}
        if table := self.table:
            usage[id(table)] = table.nbytes
        if (upload := self.upload) and upload.error:
            usage[id(upload)] = len(upload.content)
        if upload and upload.second and upload.second.error:
            usage[id(upload.second)] = len(upload.second.content)
        return usage
