"""Say what limits each kernel of a saved profile.

The profile needs the set 'speed_of_light', or 'roofline' for --roofline.
"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("profile", metavar="PROFILE", help="a saved profile")
    parser.add_argument(
        "--roofline", metavar="FILE", help="draw the roofline instead, as PNG, SVG or PDF"
    )


def run(arguments: argparse.Namespace) -> int:
    from kernelscope.diagnosis import diagnose, roofline
    from kernelscope.formats.output import check_writable
    from kernelscope.formats.profile_file import read_profile

    tables = read_profile(arguments.profile)
    if arguments.roofline is None:
        print(diagnose(tables))
    else:
        check_writable(arguments.roofline, inputs=[arguments.profile])
        print(roofline(tables, arguments.roofline))
    return 0
