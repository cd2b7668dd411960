public_include = include_directories('.')
install_headers('sde.h', 'sde.hpp', 'sde_check.h', 'sde_gtest.hpp', 'sde_lib.h', 'sde_lib.hpp',
                'sde_optional.h')
