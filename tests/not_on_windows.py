"""The tests that are left out on Windows, each with its reason."""

import inspect
import re

FILES = {
    "test_faults.py": "it is about Octave, signals and fork",
    "test_hosted.py": "it needs Octave",
    "test_install.py": "it builds environments for Linux",
    "test_wine.py": "it needs Octave",
}
TESTS = {
    "test_data_frames[polars.DataFrame]": "polars does not load under Wine 8",
    "test_overwriting_spares_what_a_link_leads_to": "it needs a symbolic link",
    "test_the_link_stays_in_step_whatever_a_frame_holds": "it is about the FIFOs",
    "test_nothing_listens_until_share_and_then_only_a_private_socket": "it is about Unix sockets",
    "test_a_type_checker_knows_what_comes_back": "it does not depend on the system",
    "test_handing_a_session_over": "it needs Octave",
    "test_a_sound_installation": "the doctor finds Linux's Octave, and cannot host it",
    "test_nothing_invites_installing_the_other_project_called_pytf": "pytf is not installed there",
    "test_python_help": "one example starts Octave",
    "test_the_manual_in_python[both-languages]": "it needs Octave",
    "test_the_manual_in_a_shell": "it needs a Unix shell",
    "test_the_released_examples_still_run": "some examples start Octave",
}


def reason_to_leave_out(item):
    if reason := TESTS.get(item.name) or TESTS.get(item.originalname):
        return reason
    source = inspect.getsource(item.function)
    uses_octave = re.search(r"\b(octave|octave_command|printed|run_octave_examples)\(", source)
    is_mixed = "HAS_OCTAVE" in source
    return "it needs Octave" if "oc" in item.fixturenames or (uses_octave and not is_mixed) else ""
