install_data('sde/__init__.py', 'sde/py.typed', install_dir: get_option('pythondir') / 'sde')
