from flaketui.cli import main

main(prog_name="flaketui")
