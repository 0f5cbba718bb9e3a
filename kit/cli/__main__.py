from kit.cli import main

main(prog_name="reprokit")
